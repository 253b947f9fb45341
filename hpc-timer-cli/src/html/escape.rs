//! Makes the names that a program chose safe to show on the page.

use hpc_timer_data::view::style::Style;

/// Spells out control characters and invisible ones, so that a name reads as in the text views.
pub fn text(text: &str) -> String {
    Style::default().escape(text)
}
