// Preloaded into a worker. It counts requests from inside, since a proxy would add to the time that is measured.
import { subscribe } from 'node:diagnostics_channel';
import { isMainThread } from 'node:worker_threads';

if (isMainThread) {
  const counts = { reads: 0, writes: 0, watches: 0 };
  subscribe('http.client.request.start', ({ request }) => {
    if (request.path.includes('watch=true')) {
      counts.watches++;
      request.once('close', () => counts.watches--);
    } else if (request.method === 'GET' || /dryRun=|selfsubject/.test(request.path)) counts.reads++;
    else counts.writes++;
  });
  process.on('message', () => {
    const { user, system } = process.cpuUsage();
    const { rss, heapUsed } = process.memoryUsage();
    const [megabytes, heapMegabytes] = [rss / 2 ** 20, heapUsed / 2 ** 20];
    const peakMegabytes = process.resourceUsage().maxRSS / 1024;
    process.send({ ...counts, cpuSeconds: (user + system) / 1e6, megabytes, heapMegabytes, peakMegabytes });
  });
  process.channel.unref();
}
