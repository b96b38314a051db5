// Switches between the light and the dark theme. The page follows the system until the user chooses the other theme.

const STORAGE_KEY = "lagline-theme";
const FOLLOW_SYSTEM = "";
const root = document.documentElement;

export function restoreTheme() {
  try {
    root.dataset.theme = localStorage.getItem(STORAGE_KEY) ?? FOLLOW_SYSTEM;
  } catch {
    // A browser may forbid local storage. The page then follows the system.
  }
}

export function switchTheme() {
  const systemTheme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const otherTheme = systemTheme === "dark" ? "light" : "dark";
  const currentTheme = root.dataset.theme || systemTheme;
  root.dataset.theme = currentTheme === systemTheme ? otherTheme : FOLLOW_SYSTEM;
  try {
    localStorage.setItem(STORAGE_KEY, root.dataset.theme);
  } catch {
    // A browser may forbid local storage. The choice then lasts until the page is reloaded.
  }
}
