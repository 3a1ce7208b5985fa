//! What `frame.html` puts around every page.

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

/// The stylesheet of every page: light, dark and print.
pub const STYLE: &str = include_str!("../../assets/style.css");

/// Filters the table of paths.
pub const SCRIPT: &str = include_str!("../../assets/filter.js");

/// The content security policy. It also refuses `style` attributes, so bars are drawn in SVG.
pub fn policy() -> String {
    let [style, script] = [STYLE, SCRIPT].map(|text| BASE64_STANDARD.encode(Sha256::digest(text)));
    format!(
        "default-src 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'; \
         base-uri 'none'; form-action 'none'"
    )
}
