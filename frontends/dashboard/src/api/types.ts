// Written by `python -m cohorte.frontends.typescript`. workflows/watching/shapes/ explains the fields.

export interface Action {
  id: "approve" | "approve_all" | "deny" | "answer" | "login" | "ship" | "merge" | "open" | "pr" | "update" | "fix" | "mend" | "pause" | "resume" | "drain" | "stop" | "abandon" | "cancel" | "retry" | "redo" | "revert";
  label: string;
  method: string | null;
  params: Record<string, string | number | boolean | string[]>;
  command: string;
  tone: "primary" | "plain" | "danger";
  text_param: string | null;
  text_required: boolean;
  text_label: string;
  confirm: string | null;
  url: string | null;
}

export type AttemptState = "working" | "verifying" | "parked" | "ready" | "succeeded" | "failed" | "interrupted";

export interface Board {
  now: number;
  seq: number;
  project: ProjectHead;
  run: RunHead;
  base: string;
  slots: number;
  features: BoardFeature[];
  critical_path: string[];
  running: OpenAttempt[];
  queue: string[];
  budgets: Budget[];
  actors: Node;
  needs: Need[];
  actions: Action[];
}

export interface BoardFeature {
  id: string;
  title: string;
  state: FeatureState;
  reason: string | null;
  waiting: Waiting | null;
  requires: string[];
  critical: boolean;
  tasks: BoardTask[];
  started_at: number | null;
  ended_at: number | null;
  spend: Spend;
  open_findings: number;
  landed_on: string | null;
  commit: string | null;
  delivery: DeliveryView | null;
  actions: Action[];
}

export interface BoardTask {
  id: string;
  title: string;
  kind: TaskKind;
  state: TaskState;
  reason: string | null;
  waiting: Waiting | null;
  requires: string[];
  critical: boolean;
  attempts: number;
  started_at: number | null;
  ended_at: number | null;
  cost: number | null;
}

export interface Budget {
  feature: string | null;
  cap: Spend;
  spent: Spend;
  renewals: number;
  reached: boolean;
}

export interface Change {
  seq: number;
  at: number;
  feature: string | null;
  task: string | null;
  state: string | null;
  reason: string | null;
  cost: number | null;
  tokens: number | null;
}

export interface CheckRun {
  attempt: number;
  step: number;
  name: string;
  task: string | null;
  command: string;
  state: "running" | "passed" | "failed" | "stopped";
  exit_code: number | null;
  seconds: number | null;
  output: string;
  on_base: boolean;
}

export interface Commented {
  id: number;
  run: string;
  feature: string;
  course: "fixer" | "later" | "stored" | "retry" | "redo" | "kept";
  message: string;
}

export interface DeliveryView {
  remote: string | null;
  branch: string;
  into: string;
  pushed: string | null;
  number: number | null;
  url: string | null;
  state: string | null;
  ci: string;
  red_jobs: string[];
  trouble: string | null;
  commands: string[];
}

export interface DiffFile {
  path: string;
  old_path: string | null;
  status: "added" | "deleted" | "modified" | "renamed";
  binary: boolean;
  added: number;
  removed: number;
  hunks: Hunk[];
  cut: boolean;
  findings: PlacedFinding[];
  comments: LineComment[];
}

export interface DiffLine {
  kind: "context" | "added" | "removed";
  old: number | null;
  new: number | null;
  text: string;
}

export interface Entry {
  kind: "text" | "thinking" | "tool" | "result" | "steer" | "notice" | "output";
  text: string;
  step: string;
  tool: string | null;
  call: string | null;
  outcome: "ok" | "failed" | "denied" | null;
  continues: boolean;
}

export type FeatureState = "pending" | "running" | "reviewing" | "fixing" | "queued" | "landing" | "delivering" | "waiting" | "landed" | "blocked" | "cancelled";

export interface FeatureView {
  id: string;
  title: string;
  state: string;
  reason: string | null;
  branch: string | null;
  landed_on: string | null;
  commit: string | null;
  tasks: TaskView[];
  findings: FindingView[];
  spend: Record<string, number | null>;
  held_by: string | null;
  delivery: DeliveryView | null;
  waits_for: string[];
}

export interface FindingView {
  severity: string;
  path: string | null;
  line: number | null;
  message: string;
  status: string;
}

export interface Hunk {
  header: string;
  lines: DiffLine[];
}

export interface Landed {
  run: string;
  feature: string;
  title: string;
  commit: string | null;
  at: number;
}

export interface Launched {
  run: RunView | null;
  supervisor: SupervisorView;
  feed_url: string | null;
  features: FeatureView[];
  next_command: string | null;
  waits: string[];
  notifications: string[];
  board_trouble: string | null;
  remote_jobs: RemoteJob[];
  left_out: Record<string, string>;
  warnings: string[];
  preview: Preview | null;
  waited: boolean;
  interrupted: boolean;
  billed: Record<string, string>;
  unread: string[];
  commands: Record<string, string[]>;
}

export interface LayerSize {
  name: string;
  tokens: number;
  characters: number;
  omitted: Record<string, number>;
  note: string | null;
}

export interface LineComment {
  id: number;
  path: string;
  line: number;
  side: "new" | "old";
  text: string;
  at: number;
  state: "waiting" | "fixing" | "addressed";
  attempt: number | null;
}

export interface Mark {
  id: string;
  kind: "crash" | "death" | "adoption" | "request" | "answer" | "steer" | "comment" | "landing" | "pause" | "resume";
  at: number;
  feature: string | null;
  task: string | null;
  text: string;
}

export interface Need {
  id: string;
  kind: "approval" | "question" | "permission" | "login" | "budget" | "ship" | "merge" | "blocked" | "held" | "interrupted" | "comment";
  project: string;
  project_name: string;
  run: string;
  feature: string | null;
  task: string | null;
  title: string;
  summary: string;
  since: number;
  actions: Action[];
  request: number | null;
  gate: string | null;
  expires_at: number | null;
  output: string;
  findings: ReviewFinding[];
  files: string[];
}

export interface Node {
  name: string;
  state: string;
  detail: string;
  crashes: number;
  children: Node[];
}

export interface OpenAttempt {
  id: number;
  feature: string;
  task: string | null;
  role: Role;
  number: number;
  state: AttemptState;
  agent: string | null;
  started_at: number;
  host: string | null;
  working_since: number | null;
}

export interface Overlap {
  first: string;
  second: string;
  entry: string;
}

export interface Overview {
  now: number;
  position: number;
  needs: Need[];
  projects: ProjectOverview[];
}

export interface PlacedFinding {
  severity: string;
  path: string | null;
  line: number | null;
  message: string;
  status: string;
  at: number | null;
}

export interface Preview {
  agents: number;
  destinations: Record<string, string>;
  worker: string;
  reviewer: string | null;
  setup: Record<string, string>;
  checks: Record<string, string>;
  order: PreviewedTask[];
  overlaps: Overlap[];
  critical_path: string[];
  others: Record<string, string>;
  pushes: Record<string, string>;
  prompt_reports: PromptReport[];
  executor: string | null;
  labels: Record<string, string>;
}

export interface PreviewedTask {
  id: string;
  title: string;
  round: number;
  touches: string[];
  verify: string | null;
  agent: string | null;
  predicted: string[] | null;
  covers: string[];
}

export interface ProjectHead {
  id: string;
  name: string;
  root: string;
  present: boolean;
  supervised: boolean;
  supervisor_pid: number | null;
}

export interface ProjectOverview {
  id: string;
  name: string;
  root: string;
  present: boolean;
  supervised: boolean;
  supervisor_pid: number | null;
  runs: RunHead[];
  landed: Landed[];
}

export interface PromptReport {
  of: string;
  tokens: number;
  layers: LayerSize[];
}

export interface Receipt {
  id: number | null;
  feature: string;
  task: string | null;
  state: "delivered" | "sent" | "queued" | "stored";
  attempt: number | null;
  mid_turn: boolean;
}

export interface RemoteJob {
  attempt: number;
  feature: string;
  task: string | null;
  role: string;
  host: string | null;
  waiting: string | null;
}

export interface RequestView {
  id: number;
  gate: string;
  state: string;
  feature: string;
  task: string | null;
  summary: string;
  subject: string;
  note: string;
  answered_by: string | null;
  for_run: boolean;
  requested_at: string;
  expires_at: string | null;
  stored_answer: string | null;
}

export interface Requests {
  requests: RequestView[];
}

export interface ReviewFinding {
  severity: string;
  path: string | null;
  line: number | null;
  message: string;
  status: string;
}

export type Role = "worker" | "reviewer" | "fixer" | "manager" | "main" | "gate";

export interface RunHead {
  id: string;
  project: string;
  workflow: string;
  title: string;
  state: "running" | "paused" | "waiting" | "interrupted" | "stopped" | "done" | "blocked" | "cancelled";
  stopping: string | null;
  reason: string | null;
  started_at: number;
  ended_at: number | null;
  spend: Spend;
  features: Record<string, number>;
  tasks: Record<string, number>;
  agents: number;
}

export interface RunView {
  id: string;
  state: string;
  stopping: string | null;
  started_at: string;
  ended_at: string | null;
  reason: string | null;
  spend: Record<string, number | null> | null;
}

export interface Span {
  id: number;
  kind: "agent" | "verify" | "queue" | "gate" | "check";
  feature: string;
  task: string | null;
  role: string | null;
  attempt: number | null;
  label: string;
  start: number;
  end: number | null;
  outcome: "ok" | "failed" | "interrupted" | null;
}

export interface Spend {
  cost: number | null;
  tokens: number | null;
  turns: number | null;
  time: number | null;
}

export interface Status {
  run: RunView | null;
  supervisor: SupervisorView;
  feed_url: string | null;
  features: FeatureView[];
  next_command: string | null;
  waits: string[];
  notifications: string[];
  board_trouble: string | null;
  remote_jobs: RemoteJob[];
}

export interface SupervisorView {
  pid: number | null;
  alive: boolean;
  log: string;
  build: string | null;
  watcher: number | null;
  restarts: number;
  gave_up: boolean;
}

export type TaskKind = "edit" | "read" | "command" | "person";

export type TaskState = "pending" | "running" | "waiting" | "merged" | "blocked" | "cancelled";

export interface TaskView {
  id: string;
  title: string;
  state: string;
  reason: string | null;
  attempts: number;
  set_aside: string[];
  covered_by: string | null;
  drift: string[];
}

export interface Timeline {
  now: number;
  run: string;
  seq: number;
  more: boolean;
  whole: boolean;
  started_at: number;
  ended_at: number | null;
  spans: Span[];
  marks: Mark[];
  changes: Change[];
}

export interface Transcript {
  attempt: number;
  entries: Entry[];
  cursor: string;
  more: boolean;
  live: boolean;
}

export interface Waiting {
  kind: "requirement" | "overlap" | "slot" | "account" | "claim" | "budget" | "room" | "pause" | "approval" | "queue" | "held" | "supervisor" | "worker";
  text: string;
  on: string[];
}

export interface Work {
  now: number;
  seq: number;
  project: ProjectHead;
  run: RunHead;
  feature: string;
  feature_title: string;
  task: string | null;
  title: string;
  state: string;
  reason: string | null;
  waiting: Waiting | null;
  text: string;
  requires: string[];
  touches: string[];
  verify: string | null;
  criteria: WorkCriterion[];
  tasks: BoardTask[];
  spend: Spend;
  commit: string | null;
  attempts: WorkAttempt[];
  checks: CheckRun[];
  findings: ReviewFinding[];
  messages: WorkMessage[];
  comments: LineComment[];
  requests: RequestView[];
  delivery: DeliveryView | null;
  needs: Need[];
  actions: Action[];
  cannot_steer: string | null;
  cannot_comment: string | null;
  comment_effect: string;
}

export interface WorkAttempt {
  id: number;
  role: Role;
  task: string | null;
  number: number;
  state: AttemptState;
  agent: string | null;
  reviewer: string | null;
  started_at: number;
  ended_at: number | null;
  spend: Spend;
  failure: string | null;
  output: string;
  note: string;
  changed: string[];
  set_aside: string[];
  granted: Record<string, string>;
  steps: string[];
  findings: ReviewFinding[];
  kept_at: string | null;
  has_diff: boolean;
  host: string | null;
}

export interface WorkCriterion {
  id: string;
  text: string;
  tasks: string[];
  verified: boolean;
}

export interface WorkDiff {
  old: string | null;
  new: string | null;
  files: DiffFile[];
  added: number;
  removed: number;
  more_files: number;
  findings: ReviewFinding[];
  unmerged: string[];
}

export interface WorkMessage {
  id: number;
  task: string | null;
  text: string;
  state: "delivered" | "sent" | "queued" | "stored";
  attempt: number | null;
  mid_turn: boolean;
}

export interface Methods {
  "view.board": {
    params: {
      run?: string | null;
      cwd?: string | null;
      input?: string;
      idempotency_key?: string | null;
    };
    data: Board;
  };
  "view.diff": {
    params: {
      run?: string | null;
      work: string;
      attempt?: number | null;
      path?: string | null;
      cwd?: string | null;
      input?: string;
      idempotency_key?: string | null;
    };
    data: WorkDiff;
  };
  "view.overview": {
    params: {
      limit?: number;
      cwd?: string | null;
      input?: string;
      idempotency_key?: string | null;
    };
    data: Overview;
  };
  "view.timeline": {
    params: {
      run?: string | null;
      after?: number;
      cwd?: string | null;
      input?: string;
      idempotency_key?: string | null;
    };
    data: Timeline;
  };
  "view.transcript": {
    params: {
      run?: string | null;
      attempt: number;
      cursor?: string;
      limit?: number;
      cwd?: string | null;
      input?: string;
      idempotency_key?: string | null;
    };
    data: Transcript;
  };
  "view.work": {
    params: {
      run?: string | null;
      work: string;
      cwd?: string | null;
      input?: string;
      idempotency_key?: string | null;
    };
    data: Work;
  };
  "fleet.up": {
    params: {
      run?: string | null;
      specs?: string[];
      all?: boolean;
      agents?: number | null;
      foreground?: boolean;
      dry_run?: boolean;
      prompt_report?: boolean;
      check_base?: boolean;
      resume?: string | null;
      max_fail?: number | null;
      restart?: boolean;
      profile?: string | null;
      agent?: string | null;
      cwd?: string | null;
      input?: string;
      idempotency_key?: string | null;
    };
    data: Launched;
  };
  "fleet.add": {
    params: {
      run?: string | null;
      specs: string[];
      first?: boolean;
      profile?: string | null;
      cwd?: string | null;
      input?: string;
      idempotency_key?: string | null;
    };
    data: Launched;
  };
  "fleet.steer": {
    params: {
      run?: string | null;
      task: string;
      message: string;
      timeout?: number;
      cwd?: string | null;
      input?: string;
      idempotency_key?: string | null;
    };
    data: Receipt;
  };
  "fleet.comment": {
    params: {
      feature: string;
      place: string;
      text: string;
      old?: boolean;
      cwd?: string | null;
      input?: string;
      idempotency_key?: string | null;
    };
    data: Commented;
  };
  "fleet.approve": {
    params: {
      id: number;
      note?: string;
      for_run?: boolean;
      cwd?: string | null;
      input?: string;
      idempotency_key?: string | null;
    };
    data: Requests;
  };
  "fleet.deny": {
    params: {
      id: number;
      note?: string;
      cwd?: string | null;
      input?: string;
      idempotency_key?: string | null;
    };
    data: Requests;
  };
  "fleet.answer": {
    params: {
      id: number;
      text: string;
      cwd?: string | null;
      input?: string;
      idempotency_key?: string | null;
    };
    data: Requests;
  };
  "fleet.pause": {
    params: {
      run?: string | null;
      cwd?: string | null;
      input?: string;
      idempotency_key?: string | null;
    };
    data: Status;
  };
  "fleet.resume": {
    params: {
      run?: string | null;
      feature?: string;
      fix?: boolean;
      cwd?: string | null;
      input?: string;
      idempotency_key?: string | null;
    };
    data: Status;
  };
  "fleet.down": {
    params: {
      run?: string | null;
      drain?: boolean;
      abandon?: boolean;
      cwd?: string | null;
      input?: string;
      idempotency_key?: string | null;
    };
    data: Status;
  };
  "fleet.cancel": {
    params: {
      run?: string | null;
      feature: string;
      cwd?: string | null;
      input?: string;
      idempotency_key?: string | null;
    };
    data: Status;
  };
  "fleet.retry": {
    params: {
      features?: string[];
      note?: string;
      foreground?: boolean;
      cwd?: string | null;
      input?: string;
      idempotency_key?: string | null;
    };
    data: Launched;
  };
  "fleet.redo": {
    params: {
      feature: string;
      foreground?: boolean;
      note: string;
      cwd?: string | null;
      input?: string;
      idempotency_key?: string | null;
    };
    data: Launched;
  };
  "fleet.revert": {
    params: {
      feature: string;
      foreground?: boolean;
      cwd?: string | null;
      input?: string;
      idempotency_key?: string | null;
    };
    data: Launched;
  };
}
