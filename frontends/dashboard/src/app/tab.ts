import { useEffect } from "preact/hooks";

const MARK =
  '<rect width="32" height="32" rx="8" fill="#4f52d9"/><path d="M9 10h9M9 16h14M9 22h6" stroke="#fff" stroke-width="3" stroke-linecap="round"/>';

function iconWith(needs: number): string {
  const figure = `<text x="21" y="17" text-anchor="middle" font-family="sans-serif" font-size="17" font-weight="700">${needs > 9 ? "+" : needs}</text>`;
  const badge = needs ? `<circle cx="21" cy="11" r="11" fill="#f5b53d"/>${figure}` : "";
  return `data:image/svg+xml,${encodeURIComponent(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32">${MARK}${badge}</svg>`)}`;
}

export const LOGO = iconWith(0);

/** The browser's tab shows where you are, and how many things need you. */
export function useTab(title: string, needs: number): void {
  useEffect(() => {
    document.title = `${needs ? `(${needs}) ` : ""}${title} · cohorte`;
  }, [title, needs]);
  useEffect(() => document.querySelector('link[rel="icon"]')?.setAttribute("href", iconWith(needs)), [needs]);
}
