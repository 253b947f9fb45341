// Starts the system's Chromium, with nothing that reaches for a network. With BROWSER=firefox, it starts Firefox.
import { execSync } from "node:child_process";
import { chromium, firefox } from "playwright-core";

export const isFirefox = process.env.BROWSER === "firefox";

const found = (command) => execSync(command, { encoding: "utf8" }).trim();

/** @returns {Promise<import("playwright-core").Browser>} */
export function launch() {
  if (isFirefox) return firefox.launch({ channel: "moz-firefox", executablePath: found("command -v firefox-esr || command -v firefox") });
  return chromium.launch({
    executablePath: found("command -v chromium"),
    args: ["--disable-quic", "--disable-background-networking", "--enable-unsafe-swiftshader"],
  });
}
