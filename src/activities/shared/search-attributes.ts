import type { Client, Connection } from '@temporalio/client';
import { SEARCH_ATTRIBUTES } from '../../model/workflow-contract.js';

const MEMORY_MS = 60_000;
/** Temporal's numbers for the types. */
const TYPES = { Keyword: 2, KeywordList: 7 };

/** Setting an attribute that is not registered would stop a workflow, so the worker finds out first. */
export class SearchAttributeCheck {
  #answer: Promise<boolean> | undefined;

  areRegistered(client: Client): Promise<boolean> {
    if (!this.#answer) setTimeout(() => (this.#answer = undefined), MEMORY_MS).unref();
    return (this.#answer ??= ask(client));
  }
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
