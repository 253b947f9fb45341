// Uses the pages that test_page.py has put in the current folder, as a reader would. One process runs all the
// tests, so that they share a browser.
import "./profile.test.js";
import "./panel.test.js";
import "./baseline.test.js";
import "./address.test.js";
import "./timeline.test.js";
import "./waits.test.js";
import "./questions.test.js";
import "./legibility.test.js";
