import type { Client, Connection } from '@temporalio/client';
import { SEARCH_ATTRIBUTES } from '../../model/workflow-contract.js';

const CACHE_MS = 60_000;
/** Temporal's numbers for the types. */
const TYPES = { Keyword: 2, KeywordList: 7 };

/** Setting an attribute that is not registered would stop a workflow, so the worker finds out first. */
export function searchAttributeCheck(): (client: Client) => Promise<boolean> {
  let answer: Promise<boolean> | undefined;
  return (client) => {
    if (!answer) setTimeout(() => (answer = undefined), CACHE_MS).unref();
    return (answer ??= ask(client));
  };
}

async function ask({ connection, options: { namespace } }: Client): Promise<boolean> {
  try {
    const { operatorService } = connection as Partial<Connection>;
    const answer = await connection.withDeadline(Date.now() + 2000, async () =>
      operatorService?.listSearchAttributes({ namespace }),
    );
    return Object.entries(SEARCH_ATTRIBUTES).every(
      ([name, type]) => Number(answer?.customAttributes[name]) === TYPES[type],
    );
  } catch {
    // Asking takes more rights than working, and the attributes only make lists quicker.
    return false;
  }
}
