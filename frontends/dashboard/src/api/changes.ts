import type { Scope } from "./transport";

/** The params of `changes.notification`. */
export interface Changes {
  runs: { project: string; run: string | null; kinds: string[]; features: string[] }[];
  supervisors: string[];
  transcripts: number[];
}

/** Whether a read must be made again. What happens to a whole project or run touches all that is in it. */
export function touches(changes: Changes, scope: Scope): boolean {
  const inProject = (project: string) => scope.project === undefined || scope.project === project;
  function concerns({ project, run, kinds, features }: Changes["runs"][number]): boolean {
    if (!inProject(project)) return false;
    if (run === null || scope.run === undefined) return true;
    const isRunWide = !features.length || kinds.some((kind) => kind.startsWith("run."));
    return run === scope.run && (scope.feature === undefined || isRunWide || features.includes(scope.feature));
  }
  return (
    changes.supervisors.some(inProject) ||
    changes.runs.some(concerns) ||
    (scope.attempt !== undefined && changes.transcripts.includes(scope.attempt))
  );
}
