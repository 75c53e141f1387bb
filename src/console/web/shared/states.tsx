// What a screen shows in place of its data, or above data that is old.
import type { UseQueryResult } from '@tanstack/react-query';
import { Component, type ReactNode } from 'react';
import { messageOf } from '../../../model/wording.js';
import type { Pulse, Refusal } from '../../api.js';
import { Age, inUtc } from './time.js';

export function Loading({ what }: { what: string }): ReactNode {
  return (
    <div className="loading" role="status">
      <p>Reading {what}…</p>
      <span />
      <span />
      <span />
    </div>
  );
}

export function Empty({ title, children }: { title: string; children: ReactNode }): ReactNode {
  return (
    <div className="empty">
      <strong>{title}</strong>
      <p>{children}</p>
    </div>
  );
}

export function Failure({ of, children }: { of: Refusal; children?: ReactNode }): ReactNode {
  return (
    <div className="notice bad" role="alert">
      <p>
        <strong>{of.message}</strong> {of.remedy}
      </p>
      {children}
    </div>
  );
}

/** The age is outside the alert, or a screen reader would read it out each second. */
export function StaleNotice({ readAt, fault }: Pulse): ReactNode {
  if (!fault || !readAt) return null;
  return (
    <div className="notice warn stale">
      <p role="alert">
        <strong>This page is out of date.</strong> {fault.message} {fault.remedy}
      </p>
      <p>
        It shows {inUtc(readAt)} UTC, <Age since={readAt} /> ago, and keeps trying.
      </p>
    </div>
  );
}

/** For a stream that has given no value yet. */
export function Waiting({ what, fault }: { what: string; fault: Pulse['fault'] }): ReactNode {
  if (!fault) return <Loading what={what} />;
  return (
    <Failure of={fault}>
      <p>This page keeps trying.</p>
    </Failure>
  );
}

interface AnsweredProps<Answer> {
  query: UseQueryResult<Answer>;
  what: string;
  children: (answer: Answer) => ReactNode;
}

export function Answered<Answer>({ query, what, children }: AnsweredProps<Answer>): ReactNode {
  if (query.isPending) return <Loading what={what} />;
  if (query.isSuccess) return children(query.data);
  return (
    <Failure of={query.error}>
      {query.error.status !== 400 && (
        <button type="button" onClick={() => void query.refetch()}>
          Try again
        </button>
      )}
    </Failure>
  );
}

/** Without this, a fault in drawing would leave the tab blank. */
export class CrashGuard extends Component<{ children: ReactNode }, { crash?: string }> {
  override state: { crash?: string } = {};

  static getDerivedStateFromError(thrown: unknown): { crash: string } {
    return { crash: messageOf(thrown) };
  }

  override render(): ReactNode {
    if (this.state.crash === undefined) return this.props.children;
    const remedy = 'Load the page again. In a terminal, rollward list and rollward status give the same facts.';
    return <Failure of={{ message: `The console cannot show this page: ${this.state.crash}.`, remedy }} />;
  }
}
