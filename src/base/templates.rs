//! Rendering the files of `templates/`, with a filter for each shell that keeps text as text.

use anyhow::Result;
use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, UndefinedBehavior, Value};

pub fn render(template: &str, context: impl Into<Value>) -> Result<String> {
    let mut engine = Environment::new();
    engine.set_syntax(
        SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true).build()?,
    );
    engine.set_undefined_behavior(UndefinedBehavior::Strict);
    engine.add_filter("sh", sh);
    engine.add_filter("fish", fish);
    engine.add_filter("powershell", powershell);
    // A checkout on Windows may have given the template CRLF.
    Ok(engine.render_str(&template.replace("\r\n", "\n"), context)?)
}

/// One word for a POSIX shell.
pub fn sh(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

pub fn fish(text: &str) -> String {
    format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'"))
}

/// An expression in plain ASCII on one line. Windows PowerShell reads a script without a byte order
/// mark, and the output of a program, in a legacy code page; and it takes curly quotes as quotes.
pub fn powershell(text: &str) -> String {
    let mut quoted = String::from("'");
    for unit in text.encode_utf16() {
        match u8::try_from(unit) {
            Ok(b'\'') => quoted += "''",
            Ok(byte @ b' '..=b'~') => quoted.push(byte.into()),
            _ => quoted += &format!("' + [char]0x{unit:04X} + '"),
        }
    }
    quoted.push('\'');
    if quoted.contains("' + [char]") { format!("({quoted})") } else { quoted }
}
