import type { ComponentChildren } from "preact";
import type { Work } from "../api/types";
import { href } from "../app/router";
import { count, Message, StateIcon } from "../ui";
import { linkTo } from "./Notes";
import { inert } from "./text";

const MOST_PATHS = 12;

export function Fact({ name, children }: { name: string; children: ComponentChildren }) {
  return (
    <div>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </div>
  );
}

export function Paths({ name, paths }: { name: string; paths: readonly string[] }) {
  if (!paths.length) return null;
  return (
    <Fact name={name}>
      <span class="paths">
        {paths.slice(0, MOST_PATHS).map((path) => (
          <code key={path} class="inline-code prose">
            {inert(path)}
          </code>
        ))}
        {paths.length > MOST_PATHS && <span class="muted">and {count(paths.length - MOST_PATHS)} more</span>}
      </span>
    </Fact>
  );
}

/** What the spec says of the work, beside its transcript. */
export function Brief({ work }: { work: Work }) {
  const { project, run, task } = work;
  return (
    <dl class="brief">
      {task && (
        <Fact name="Feature">
          <a class="link" href={linkTo(work, null)}>
            {inert(work.feature_title)}
          </a>
        </Fact>
      )}
      {work.requires.length > 0 && (
        <Fact name="Requires">
          {work.requires.map((name) => {
            const required = task ? work.tasks.find((each) => each.id === name) : undefined;
            return (
              <a
                key={name}
                class="row mono"
                href={task ? linkTo(work, name) : href({ project: project.id, run: run.id, feature: name })}
              >
                {required && <StateIcon state={required.state} />}
                {name}
              </a>
            );
          })}
        </Fact>
      )}
      <Paths name="May change" paths={work.touches} />
      <Paths name="Verify" paths={work.verify ? [work.verify] : []} />
      {task && work.criteria.length > 0 && (
        <Fact name="Criteria">
          <ul class="stack tight">
            {work.criteria.map((each) => (
              <li key={each.id}>
                <Message text={inert(each.text)} />
              </li>
            ))}
          </ul>
        </Fact>
      )}
      <Paths name="Commit" paths={work.commit ? [work.commit.slice(0, 10)] : []} />
    </dl>
  );
}
