// Light or dark: as the system says, unless the other one was chosen here.

const STORAGE_KEY = "lagline-theme";
const root = document.documentElement;

export function restoreTheme() {
  try {
    root.dataset.theme = localStorage.getItem(STORAGE_KEY) ?? "";
  } catch {
    // Storage can be forbidden.
  }
}

export function switchTheme() {
  const [system, other] = matchMedia("(prefers-color-scheme: dark)").matches ? ["dark", "light"] : ["light", "dark"];
  root.dataset.theme = (root.dataset.theme || system) === system ? other : "";
  try {
    localStorage.setItem(STORAGE_KEY, root.dataset.theme);
  } catch {
    // The choice then lasts until a reload.
  }
}
