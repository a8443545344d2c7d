//! Quoting for cmd, which has no quoting that holds everything.

use super::PREFIX;

/// What `env.bat` has put on PATH. Every other way in unsets it, since that changes PATH too.
pub const MARKER: &str = "TFENV_PATH";
/// The longest PATH that fits on a line of cmd, which has 8,191 characters.
pub const MAX_PATH: usize = 8170;
/// This leaves room for the prefix's path.
const MAX_LINE: usize = 7000;

/// A line of a batch file that sets `name`, with the prefix taken from `%TFENV_PREFIX%`.
/// The error says why there is none.
pub fn assignment(name: &str, value: &str) -> Result<String, String> {
    let mut line = format!("set \"{name}=");
    // Each `"` in the value switches quoting off, or on again.
    let mut is_quoted = true;
    for (index, text) in value.split(PREFIX).enumerate() {
        if index > 0 {
            // The path may hold `&`, so it must be expanded inside quotes.
            if !is_quoted {
                return Err(format!("{PREFIX} follows an unpaired `\"`"));
            }
            line += "%TFENV_PREFIX%";
        }
        for c in text.chars() {
            match c {
                '"' => is_quoted = !is_quoted,
                '%' => line.push('%'),
                '^' | '&' | '|' | '<' | '>' if !is_quoted => {
                    return Err(format!("{c:?} follows an unpaired `\"`"));
                }
                ' '..='~' => {}
                _ => {
                    return Err(format!(
                        "a batch file is read in the local code page, a line at a time, and cannot hold {c:?}"
                    ));
                }
            }
            line.push(c);
        }
    }
    if line.len() > MAX_LINE {
        return Err(format!("it is longer than {MAX_LINE} characters"));
    }
    Ok(line + "\"")
}
