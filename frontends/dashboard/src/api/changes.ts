import type { Scope } from "./transport";

/** The params of `changes.notification`. */
export interface Changes {
  runs: { project: string; run: string | null }[];
  supervisors: string[];
  transcripts: number[];
}

/**
 * Whether a read must be made again. Any event of a run wakes all its features' reads too:
 * a pause, or another feature's slot, changes why they wait.
 */
export function touches(changes: Changes, scope: Scope): boolean {
  const inProject = (project: string) => scope.project === undefined || scope.project === project;
  const inRun = (run: string | null) => scope.run === undefined || run === null || scope.run === run;
  return (
    changes.supervisors.some(inProject) ||
    changes.runs.some(({ project, run }) => inProject(project) && inRun(run)) ||
    (scope.attempt !== undefined && changes.transcripts.includes(scope.attempt))
  );
}
