import type { ComponentChildren } from "preact";
import type { Failure } from "../api/transport";
import type { Tone } from "./Badge";
import { Button } from "./Button";
import { Icon, type IconName } from "./Icon";
import { Message } from "./Text";

const ICON: Partial<Record<Tone, IconName>> = { ok: "done", warn: "warning", bad: "failed" };

interface NoticeProps {
  tone?: Tone;
  icon?: IconName;
  title?: ComponentChildren;
  actions?: ComponentChildren;
  role?: "alert" | "status";
  children?: ComponentChildren;
}

export function Notice({ tone = "idle", icon, title, actions, role, children }: NoticeProps) {
  return (
    <div class={`notice tone-${tone}`} role={role}>
      <Icon name={icon ?? ICON[tone] ?? "info"} />
      <div class="notice-text">
        {title && <div class="strong">{title}</div>}
        {children}
      </div>
      {actions}
    </div>
  );
}

/** A refusal: its cause, and the next step. */
export function ErrorNotice({ error, onRetry }: { error: Failure; onRetry?: () => void }) {
  const retry = onRetry && (
    <Button small onClick={onRetry}>
      Try again
    </Button>
  );
  return (
    <Notice tone="bad" role="alert" title={<Message text={error.message} />} actions={retry}>
      <Message text={error.remediation} />
    </Notice>
  );
}

export function Empty({ icon = "inbox", title, actions, children }: Omit<NoticeProps, "tone" | "role">) {
  return (
    <div class="empty">
      <Icon name={icon} size={24} />
      <p class="strong">{title}</p>
      {children && <p class="empty-text">{children}</p>}
      {actions}
    </div>
  );
}

export function Loading({ label = "Loading" }: { label?: string }) {
  return (
    <div class="loading" role="status">
      <span class="sr-only">{label}</span>
      <i />
      <i />
      <i />
    </div>
  );
}

interface LoadedProps<T> {
  read: { data: T | undefined; error: Failure | null; reload: () => void };
  children: (data: T) => ComponentChildren;
}

/** Shows what `useRead` gave: that it loads, why it failed, or the data. */
export function Loaded<T>({ read, children }: LoadedProps<T>) {
  return (
    <>
      {read.error && <ErrorNotice error={read.error} onRetry={read.reload} />}
      {read.data === undefined ? !read.error && <Loading /> : children(read.data)}
    </>
  );
}
