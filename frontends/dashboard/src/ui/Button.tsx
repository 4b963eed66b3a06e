import type { AriaAttributes, ComponentChildren } from "preact";
import { Icon, type IconName } from "./Icon";

export interface ButtonProps extends AriaAttributes {
  variant?: "plain" | "primary" | "danger" | "ghost";
  icon?: IconName;
  /** The name of a button that shows only its icon. */
  label?: string;
  title?: string;
  small?: boolean;
  busy?: boolean;
  disabled?: boolean;
  type?: "button" | "submit";
  onClick?: (event: MouseEvent) => unknown;
  children?: ComponentChildren;
}

/** A disabled button stays focusable, so that the keyboard keeps its place while an action is under way. */
export function Button({
  variant = "plain",
  icon,
  label,
  small,
  busy,
  disabled,
  onClick,
  children,
  ...rest
}: ButtonProps) {
  const inert = Boolean(disabled) || Boolean(busy);
  return (
    <button
      type="button"
      class={`button ${variant}${small ? " compact" : ""}${children ? "" : " square"}`}
      aria-label={label}
      title={label}
      aria-disabled={inert || undefined}
      onClick={(event) => (inert ? event.preventDefault() : void onClick?.(event))}
      {...rest}
    >
      {busy ? <Icon name="spinner" size={14} class="spin" /> : icon && <Icon name={icon} size={children ? 14 : 16} />}
      {children}
    </button>
  );
}
