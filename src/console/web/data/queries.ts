import { MutationCache, QueryCache, QueryClient, useQuery, type UseQueryResult } from '@tanstack/react-query';
import { PATHS } from '../../api.js';
import { get, type Refused } from './http.js';

declare module '@tanstack/react-query' {
  interface Register {
    defaultError: Refused;
  }
}

/** Asks again who is logged in, which leads to the log-in screen if nobody is. */
export function checkSession(): void {
  void queries.invalidateQueries({ queryKey: [PATHS.session] });
}

export const queries = new QueryClient({
  queryCache: new QueryCache({
    onError: ({ status }, { queryKey }) => {
      if (status === 401 && queryKey[0] !== PATHS.session) checkSession();
    },
  }),
  mutationCache: new MutationCache({
    onError: ({ status }) => {
      if (status === 401) checkSession();
    },
  }),
  // By default a request that is made offline waits, and an abort would then be sent whenever the network came back.
  defaultOptions: {
    queries: { retry: false, networkMode: 'always', refetchOnWindowFocus: false },
    mutations: { networkMode: 'always' },
  },
});

/** While more rows are read, those of the same filters stay on the screen. */
export function useAnswer<Answer>(path: string, query: URLSearchParams): UseQueryResult<Answer> {
  const filters = JSON.stringify([...query].filter(([name]) => name !== 'limit'));
  return useQuery<Answer>({
    queryKey: [path, filters, query.get('limit')],
    queryFn: ({ signal }) => get<Answer>(`${path}?${query.toString()}`, signal),
    placeholderData: (before, asked) => (asked?.queryKey[1] === filters ? before : undefined),
  });
}
