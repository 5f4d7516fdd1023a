//! The numbers and layouts of the kernel ABI, read from what bindgen makes of the uapi header.

use super::facts::{Facts, between, one_line};

/// Every constant, and the size, alignment, offsets and field types of every structure.
pub fn facts(bindings: &str) -> Facts {
    let lines = bindings.lines().filter(|line| !line.contains("#[doc"));
    let text = one_line(&lines.collect::<Vec<_>>().join(" "));
    let mut facts = Facts::new();

    for constant in between(&text, "pub const ", ";") {
        if let Some((name, rest)) = constant.split_once(": ")
            && let Some((_, value)) = rest.split_once(" = ")
            && !name.starts_with("fn ")
            && name != "COSY_ABI_VERSION"
        {
            facts.insert(format!("{name} = {value}"));
        }
    }
    // bindgen asserts a layout as `["Size of T"][size_of::<T>() - 64usize]`.
    for assertion in between(&text, "[\"", "usize]") {
        let (Some((what, _)), Some((_, bytes))) =
            (assertion.split_once('"'), assertion.rsplit_once(' '))
        else {
            continue;
        };
        let Some(field) = what.strip_prefix("Offset of field: ") else {
            facts.insert(format!("{what} = {bytes}"));
            continue;
        };
        // A reserved field is there to be given a meaning.
        if !field.contains("::resv") {
            let kind = type_of(&text, field).unwrap_or_default();
            facts.insert(format!("{field}: {kind} at {bytes}"));
        }
    }
    facts
}

/// The type of `field`, which is written `structure::name`.
fn type_of(text: &str, field: &str) -> Option<String> {
    let (structure, name) = field.split_once("::")?;
    let body = ["struct", "union"].into_iter().find_map(|keyword| {
        let (_, rest) = text.split_once(&format!("pub {keyword} {structure} {{"))?;
        Some(rest.split_once('}')?.0)
    })?;
    let (_, rest) = body.split_once(&format!("pub {name}: "))?;
    Some(rest.split_once(',')?.0.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_and_layouts_are_facts_and_reserved_fields_are_not() {
        let bindings = r#"
            pub const COSY_ABI_VERSION: u32 = 1;
            pub const COSY_OP_ALU: cosy_opcode = 253;
            pub struct cosy_x {
                #[doc = " a; b, }"]
                pub values: [__u64; 2usize],
                pub resv: __u64,
            }
            const _: () = {
                ["Size of cosy_x"][::core::mem::size_of::<cosy_x>() - 24usize];
                ["Offset of field: cosy_x::values"]
                    [::core::mem::offset_of!(cosy_x, values) - 0usize];
                ["Offset of field: cosy_x::resv"][::core::mem::offset_of!(cosy_x, resv) - 16usize];
            };"#;
        let expected = [
            "COSY_OP_ALU = 253",
            "Size of cosy_x = 24",
            "cosy_x::values: [__u64; 2usize] at 0",
        ];
        assert_eq!(Vec::from_iter(facts(bindings)), expected);
    }
}
