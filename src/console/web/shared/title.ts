import { createContext, use, useEffect } from 'react';

/** What each page's title starts with, such as "(3) " when three runs need a person. */
export const TitlePrefix = createContext('');

export function useTitle(title: string): void {
  const prefix = use(TitlePrefix);
  useEffect(() => {
    document.title = `${prefix}${title} · Rollward`;
  }, [prefix, title]);
}
