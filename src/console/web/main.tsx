import { QueryClientProvider } from '@tanstack/react-query';
import { createRoot } from 'react-dom/client';
import { STYLES } from '../../audit/report/styles.js';
import { queries } from './data/queries.js';
import { WithSession } from './session.js';
import { CrashGuard } from './shared/states.js';
import { Shell } from './shell.js';
import './styles/base.css';
import './styles/lists.css';
import './styles/run.css';

// In a layer, the report's styles give way to the console's own.
const reportStyles = new CSSStyleSheet();
reportStyles.replaceSync(`@layer report { ${STYLES} }`);
document.adoptedStyleSheets = [reportStyles];

createRoot(document.getElementById('root') ?? document.body).render(
  <CrashGuard>
    <QueryClientProvider client={queries}>
      <WithSession>{(session) => <Shell session={session} />}</WithSession>
    </QueryClientProvider>
  </CrashGuard>,
);
