import { invalidInput } from '../model/findings.js';
import { type Container, containersOf, type PodTemplate, withSpec } from '../model/kubernetes.js';
import type { DeploymentConfig } from './deployment-config.js';

const isBlank = ({ image }: Container): boolean => typeof image !== 'string' || image.trim() === '';

export function isTriggered({ spec }: DeploymentConfig, container: string, { automatic = false } = {}): boolean {
  return (spec.triggers ?? []).some(
    ({ imageChangeParams: params }) => params?.containerNames?.includes(container) && (!automatic || params.automatic),
  );
}

/** A file leaves an image blank for its ImageChange trigger to fill in. So blank means the one that is live. */
export function fillBlankImages(config: DeploymentConfig, live: PodTemplate[]): DeploymentConfig {
  const { template } = config.spec;
  const { containers, initContainers } = template.spec ?? {};
  // The server says what is wrong with a template that has no list of containers.
  if (!Array.isArray(containers) || !Array.isArray(initContainers ?? [])) return config;

  const fill = (container: Container): Container => {
    if (!isBlank(container)) return container;
    const { name } = container;
    const image = live.flatMap(containersOf).find((candidate) => candidate.name === name && !isBlank(candidate))?.image;
    if (image && isTriggered(config, name)) return { ...container, image };
    const why = isTriggered(config, name)
      ? 'no version is running to take one from'
      : 'no ImageChange trigger names it';
    throw invalidInput(
      `Container ${name} has a blank image, and ${why}.`,
      `Pass --image IMAGE, or --images ${name}=IMAGE.`,
    );
  };
  const spec = { ...template.spec, containers: containers.map(fill), initContainers: initContainers?.map(fill) };
  return withSpec(config, { template: { ...template, spec } });
}
