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

export function useAnswer<Answer>(path: string, query: URLSearchParams): UseQueryResult<Answer> {
  const address = `${path}?${query.toString()}`;
  return useQuery({ queryKey: [path, address], queryFn: ({ signal }) => get<Answer>(address, signal) });
}
