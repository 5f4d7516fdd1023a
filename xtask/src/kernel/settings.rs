//! Reads and compares the text of a `.config`.

use std::collections::BTreeMap;

/// The settings of `wanted` that `config` does not have. A later line overrides an earlier one.
pub fn lost_options(wanted: &str, config: &str) -> Vec<String> {
    let actual = settings(config);
    settings(wanted)
        .into_iter()
        .filter(|(name, value)| actual.get(name).unwrap_or(&"n") != value)
        .map(|(name, value)| format!("CONFIG_{name}={value}"))
        .collect()
}

/// Each option's value, by its name without `CONFIG_`.
pub fn settings(config: &str) -> BTreeMap<&str, &str> {
    config
        .lines()
        .filter_map(|line| match line.strip_prefix("# CONFIG_") {
            Some(rest) => Some((rest.strip_suffix(" is not set")?, "n")),
            None => line.strip_prefix("CONFIG_")?.split_once('='),
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lost_options_are_named() {
        let wanted = "# Title\nCONFIG_A=y\nCONFIG_B=8\nCONFIG_C=y\n# CONFIG_D is not set\n";
        let config = "CONFIG_A=y\nCONFIG_B=2\nCONFIG_D=y\n";
        let lost = ["CONFIG_B=8", "CONFIG_C=y", "CONFIG_D=n"];
        assert_eq!(lost_options(wanted, config), lost);
    }

    #[test]
    fn the_last_setting_counts_and_an_absent_option_is_off() {
        assert!(lost_options("CONFIG_A=y\n# CONFIG_A is not set\n", "").is_empty());
    }
}
