// Starts the system's Chromium, with nothing that reaches for a network.
import { execSync } from "node:child_process";
import { chromium } from "playwright-core";

/** @returns {Promise<import("playwright-core").Browser>} */
export function launch() {
  return chromium.launch({
    executablePath: execSync("command -v chromium", { encoding: "utf8" }).trim(),
    args: ["--disable-quic", "--disable-background-networking", "--enable-unsafe-swiftshader"],
  });
}
