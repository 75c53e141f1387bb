import { chromium } from 'playwright-core';
import which from 'which';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome'];

function findChromium() {
  const names = process.env.ROLLWARD_CHROMIUM ? [process.env.ROLLWARD_CHROMIUM] : NAMES;
  const found = names.map((name) => which.sync(name, { nothrow: true })).find(Boolean);
  if (found) return found;
  throw new Error(
    `This test needs Chromium, and found none of: ${names.join(', ')}. ` +
      'Install it, on Debian with "sudo apt-get install chromium", or set ROLLWARD_CHROMIUM to its path.',
  );
}

/** Playwright's own flags turn off the browser's background traffic. */
export function startBrowser() {
  return chromium.launch({ executablePath: findChromium(), args: ['--disable-gpu', '--disable-quic'] });
}
