import { userInfo } from 'node:os';

/** The variables that name a CI job, and the one that names whoever set it off. */
const CI_SYSTEMS = [
  { name: 'github', job: ['GITHUB_REPOSITORY', 'GITHUB_RUN_ID'], user: 'GITHUB_ACTOR' },
  { name: 'gitlab', job: ['CI_PROJECT_PATH', 'CI_JOB_ID'], user: 'GITLAB_USER_LOGIN' },
  { name: 'circleci', job: ['CIRCLE_PROJECT_REPONAME', 'CIRCLE_BUILD_NUM'], user: 'CIRCLE_USERNAME' },
  { name: 'buildkite', job: ['BUILDKITE_PIPELINE_SLUG', 'BUILDKITE_BUILD_NUMBER'], user: 'BUILDKITE_BUILD_CREATOR' },
  { name: 'azure', job: ['BUILD_DEFINITIONNAME', 'BUILD_BUILDID'], user: 'BUILD_REQUESTEDFOR' },
  { name: 'jenkins', job: ['JOB_NAME', 'BUILD_NUMBER'], user: 'BUILD_USER_ID' },
];

/** Who is asking, when `--actor` does not say. */
export function defaultActor(env: NodeJS.ProcessEnv = process.env): string {
  const system = CI_SYSTEMS.find(({ job }) => job.every((variable) => env[variable]));
  if (!system) return localUser();
  const job = `${system.name}:${system.job.map((variable) => env[variable]).join('#')}`;
  const user = env[system.user];
  return (user ? `${user} (${job})` : job).slice(0, 200);
}

function localUser(): string {
  try {
    return userInfo().username;
  } catch {
    // A container may run under a user id that has no name.
    return `uid ${process.getuid?.() ?? 'unknown'}`;
  }
}
