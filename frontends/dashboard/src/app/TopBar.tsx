import { useLink } from "../api/hooks";
import { Badge, Button, count, Menu, Notice, sentence, useStore } from "../ui";
import { theme, THEMES } from "./preferences";
import { href, type Route } from "./router";
import { Shortcuts } from "./Shortcuts";

export interface Crumb {
  label: string;
  to: string;
}

const THEME_ICONS = { system: "screen", light: "sun", dark: "moon" } as const;

export function crumbsOf({ page, project, run, feature, task }: Route, projectName: string | undefined): Crumb[] {
  const crumbs = [{ label: "Home", to: href() }];
  if (page === "start" || page === "unknown")
    crumbs.push({ label: page === "start" ? "Start a run" : "Not found", to: location.hash });
  if (project) crumbs.push({ label: projectName ?? "Project", to: href({ project }) });
  if (run) crumbs.push({ label: run, to: href({ project, run }) });
  if (feature) crumbs.push({ label: feature, to: href({ project, run, feature }) });
  if (task) crumbs.push({ label: task, to: href({ project, run, feature, task }) });
  return crumbs;
}

interface TopBarProps {
  crumbs: Crumb[];
  needs: number;
  menuOpen: boolean;
  onMenu: () => void;
}

export function TopBar({ crumbs, needs, menuOpen, onMenu }: TopBarProps) {
  const chosen = useStore(theme);
  const themes = THEMES.map((each) => ({
    label: sentence(each),
    icon: THEME_ICONS[each],
    checked: each === chosen,
    onSelect: () => theme.set(each),
  }));
  return (
    <header class="top">
      <div class="top-bar">
        <span class="narrow-only">
          <Button
            variant="ghost"
            icon={menuOpen ? "close" : "menu"}
            label="Projects and runs"
            aria-expanded={menuOpen}
            aria-controls="sidebar"
            onClick={onMenu}
          />
        </span>
        <nav class="grow" aria-label="Breadcrumb">
          <ol class="crumbs">
            {crumbs.map(({ label, to }, index) => (
              <li key={to}>
                <a class="truncate" href={to} aria-current={index === crumbs.length - 1 ? "page" : undefined}>
                  {label}
                </a>
              </li>
            ))}
          </ol>
        </nav>
        <span class="row" role="status">
          {needs > 0 && (
            <a class="row" href={href()}>
              <Badge tone="warn" icon="waiting">
                {count(needs)} {needs === 1 ? "needs" : "need"} you
              </Badge>
            </a>
          )}
        </span>
        <Shortcuts />
        <Menu variant="ghost" icon={THEME_ICONS[chosen]} label="Theme" items={themes} />
      </div>
      <LinkBanner />
    </header>
  );
}

function LinkBanner() {
  const link = useLink();
  return (
    <div class="banner" role="status" aria-label="Connection">
      {link === "away" && (
        <Notice tone="warn" icon="retry">
          <span class="strong">Reconnecting…</span> The connection to <code>cohorte ui</code> is lost. Runs go on
          without it. This is the last known state, and actions are off.
        </Notice>
      )}
      {link === "refused" && (
        <Notice tone="bad" icon="key">
          <span class="strong">The server refuses this page's token.</span> Open the address that{" "}
          <code>cohorte ui</code> printed last.
        </Notice>
      )}
    </div>
  );
}
