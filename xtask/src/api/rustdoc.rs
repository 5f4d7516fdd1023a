//! The public items of a crate, read from rustdoc's pages.
//!
//! rustdoc's JSON needs a nightly compiler. Its HTML has the same signatures, auto traits
//! included, and stays as it is while `rust-toolchain.toml` does.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::facts::{Facts, between, one_line};
use crate::files;

/// Traits that rustdoc lists and stable code cannot name.
const UNSTABLE: &[&str] = &["Freeze for", "StructuralPartialEq for", "UnsafeUnpin for"];

/// The signatures and re-exports in `dir`, which holds the pages of one crate.
pub fn facts(dir: &Path) -> Result<Facts> {
    let mut facts = Facts::new();
    let index = files::read_text(&dir.join("all.html"))?;
    let (_, index) = index.split_once("<main>").context("all.html has no list")?;
    for link in between(index, "<li><a href=\"", "</a>") {
        let (page, item) = link.split_once("\">").context("a link has no text")?;
        let signatures = signatures(&files::read_text(&dir.join(page))?);
        ensure!(!signatures.is_empty(), "{page} declares nothing");
        facts.extend(signatures.iter().map(|each| format!("{item}: {each}")));
    }
    for page in files::list(dir)? {
        if let Some(module) = page.parent().filter(|_| page.ends_with("index.html")) {
            let module = Path::new("crate").join(module);
            let module = module.to_string_lossy();
            let module = module.trim_end_matches('/').replace('/', "::");
            let html = files::read_text(&dir.join(&page))?;
            let exports = between(&html, "<code>pub use ", ";</code>");
            facts.extend(exports.map(|path| format!("{module}: pub use {}", text(path))));
        }
    }
    Ok(facts)
}

/// The declaration on an item's page, and its variants, fields, methods and implementations.
fn signatures(page: &str) -> Vec<String> {
    let ends = ["blanket-implementations", "deref-methods", "aliased-type"];
    let section = |html: &&str| !ends.iter().any(|end| html.starts_with(end));
    let page: String = page.split("<h2 id=\"").filter(section).collect();

    let declarations = between(&page, "<pre class=\"rust item-decl\">", "</pre>");
    let mut found: Vec<_> = declarations.map(declaration).collect();
    let fields = between(&page, "class=\"structfield section-header\">", "</code>");
    found.extend(fields.map(text));
    let mut in_trait_impl = false;
    for header in between(&page, " class=\"code-header\">", "</h").map(text) {
        if header.starts_with("impl") || header.starts_with("unsafe impl") {
            in_trait_impl = header.contains(" for ");
            let unstable = UNSTABLE.iter().any(|name| header.contains(name));
            // To gain an auto trait breaks nothing.
            if !unstable && !header.contains(" !") {
                found.push(header);
            }
        } else if !in_trait_impl || header.starts_with("type ") {
            found.push(without_parameter_names(&header));
        }
    }
    found
}

/// The whole declaration, or only its head if its body is free to grow.
fn declaration(html: &str) -> String {
    let whole = text(html);
    let open = ["#[non_exhaustive]", ": Sealed"];
    let head = whole.split(" {").next().unwrap_or_default();
    if whole.contains("private fields") {
        head.split("(/*").next().unwrap_or_default().into()
    } else if open.iter().any(|sign| head.contains(sign)) {
        head.into()
    } else {
        without_parameter_names(&whole)
    }
}

/// Callers cannot depend on the names.
fn without_parameter_names(signature: &str) -> String {
    let (mut result, mut depth) = (String::new(), 0);
    for (index, c) in signature.char_indices() {
        depth += i32::from(c == '(') - i32::from(c == ')');
        if depth > 0 && signature[index..].starts_with(": ") && !result.ends_with("self") {
            let name = |c: char| c.is_alphanumeric() || c == '_';
            result.truncate(result.trim_end_matches(name).len());
            result.push('_');
        }
        result.push(c);
    }
    result
}

/// The code in `html`, on one line however rustdoc has wrapped it.
fn text(html: &str) -> String {
    let mut plain = String::new();
    let mut in_summary = false;
    for part in format!(">{html}").split('<') {
        let (tag, content) = part.split_once('>').unwrap_or_default();
        in_summary = tag.starts_with("summary") || in_summary && tag != "/summary";
        if tag.contains("div") {
            plain.push(' ');
        }
        if !in_summary {
            plain += content;
        }
    }
    let replacements = [
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&quot;", "\""),
        ("&#39;", "'"),
        ("&amp;", "&"),
        ("( ", "("),
        (", )", ")"),
    ];
    let replace = |text: String, (from, to)| text.replace(from, to);
    let plain = one_line(&plain.replace(['ⓘ', '§'], ""));
    replacements.into_iter().fold(plain, replace)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn declared(code: &str) -> String {
        signatures(&format!("<pre class=\"rust item-decl\">{code}</pre>")).join("\n")
    }

    #[test]
    fn only_a_body_that_users_can_match_in_full_is_recorded() {
        assert_eq!(declared("pub enum E {\n A,\n}"), "pub enum E { A, }");
        let open = "<div>#[non_exhaustive]</div>pub enum E {\n A,\n}";
        assert_eq!(declared(open), "#[non_exhaustive] pub enum E");
        assert_eq!(
            declared("pub struct S(/* private fields */);"),
            "pub struct S"
        );
    }

    #[test]
    fn a_page_gives_methods_and_traits_without_their_layout() {
        let page = r#"
            <h3 class="code-header">impl <a>S</a></h3>
            <h4 class="code-header">pub fn f(
                &amp;self,
                count: Option&lt;u8&gt;,
            )</h4>
            <h3 class="code-header">impl Clone for S</h3>
            <h4 class="code-header">fn clone(&amp;self)</h4>
            <h3 class="code-header">impl !Sync for S</h3>
            <h2 id="blanket-implementations">
            <h3 class="code-header">impl Any for T</h3>"#;
        let expected = [
            "impl S",
            "pub fn f(&self, _: Option<u8>)",
            "impl Clone for S",
        ];
        assert_eq!(signatures(page), expected);
    }
}
