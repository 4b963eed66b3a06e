import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Button, type ButtonProps } from "./Button";
import { Icon, type IconName } from "./Icon";
import { stepped } from "./keys";

export interface MenuItem {
  label: string;
  hint?: string;
  icon?: IconName;
  danger?: boolean;
  /** Set on every item of a menu that chooses one of several. */
  checked?: boolean;
  onSelect: () => unknown;
}

const MARGIN = 8;

/** A button that opens a list of actions. */
export function Menu({ items, children, ...button }: ButtonProps & { items: MenuItem[] }) {
  const [open, setOpen] = useState(false);
  const root = useRef<HTMLDivElement>(null);
  const list = useRef<HTMLDivElement>(null);
  const focusItem = (index: number) => list.current?.querySelectorAll("button")[index]?.focus();

  useLayoutEffect(() => {
    if (!open || !list.current) return;
    const overhang = MARGIN - list.current.getBoundingClientRect().left;
    if (overhang > 0) list.current.style.right = `${-overhang}px`;
    focusItem(0);
    const leave = (event: Event) => root.current?.contains(event.target as Node) || setOpen(false);
    document.addEventListener("pointerdown", leave);
    return () => document.removeEventListener("pointerdown", leave);
  }, [open]);

  function close() {
    setOpen(false);
    root.current?.querySelector("button")?.focus();
  }
  function move(event: KeyboardEvent, index: number) {
    if (event.key === "Escape" || event.key === "Tab") return close();
    const next = stepped(event.key, index, items.length, ["ArrowUp", "ArrowDown"]);
    if (next === null) return;
    event.preventDefault();
    focusItem(next);
  }
  return (
    <div class="menu" ref={root}>
      <Button {...button} aria-haspopup="menu" aria-expanded={open} onClick={() => setOpen(!open)}>
        {children && (
          <>
            {children}
            <Icon name="down" size={12} />
          </>
        )}
      </Button>
      {open && (
        <div class="menu-list" role="menu" aria-label={button.label} ref={list}>
          {items.map((item, index) => (
            <button
              key={item.label}
              type="button"
              class={`menu-item${item.danger ? " danger" : ""}`}
              role={item.checked === undefined ? "menuitem" : "menuitemradio"}
              aria-checked={item.checked}
              tabIndex={-1}
              onKeyDown={(event) => move(event, index)}
              onClick={() => {
                close();
                item.onSelect();
              }}
            >
              {item.icon && <Icon name={item.icon} size={14} />}
              <span class="grow">
                {item.label}
                {item.hint && <span class="menu-hint">{item.hint}</span>}
              </span>
              {item.checked && <Icon name="check" size={14} />}
            </button>
          ))}
        </div>
      )}
    </div>
  );
}
