import { Store } from "../ui/store";

/** A choice that the browser keeps, if it allows that. The first value is the default. */
function preference<T extends string>(name: string, values: readonly [T, ...T[]]): Store<T> {
  const key = `cohorte.${name}`;
  const store = new Store(values[0]);
  try {
    const kept = localStorage;
    store.set(values.find((value) => value === kept.getItem(key)) ?? values[0]);
    store.subscribe((value) => kept.setItem(key, value));
  } catch {
    // With storage turned off, the choice lasts as long as the page.
  }
  return store;
}

export const THEMES = ["system", "light", "dark"] as const;
export const theme = preference("theme", THEMES);
export const shortcuts = preference("shortcuts", ["on", "off"]);

export function applyTheme(): void {
  const apply = () => void (document.documentElement.dataset.theme = theme.value);
  theme.subscribe(apply);
  apply();
}
