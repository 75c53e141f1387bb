import { basename } from 'node:path';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** Short files with long tests. Vitest starts the largest files first, so the run would end by waiting for these. */
const LONG = ['dev', 'chaos', 'pipeline-clusters', 'audit', 'other-cluster', 'history', 'oracle'];

export class LongFilesFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const isLong = ({ project, moduleId }: TestSpecification) =>
      project.name === 'cluster' && LONG.includes(basename(moduleId, '.test.ts'));
    const sorted = await super.sort(files);
    return [...sorted.filter(isLong), ...sorted.filter((file) => !isLong(file))];
  }
}
