//! The TOML files of well-known agent programs, from `presets/`.

macro_rules! presets {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../presets/", $name, ".toml")))),*]
    };
}

const PRESETS: &[(&str, &str)] =
    presets!["codex", "gemini", "kimi", "opencode", "pi", "qwen", "vibe"];

pub fn names() -> impl Iterator<Item = &'static str> {
    PRESETS.iter().map(|(name, _)| *name)
}

pub fn listed() -> String {
    names().collect::<Vec<_>>().join(", ")
}

pub fn text(name: &str) -> Option<&'static str> {
    PRESETS.iter().find(|(known, _)| *known == name).map(|(_, text)| *text)
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_preset_can_be_read() {
        for (name, text) in super::PRESETS {
            sessionproof::agent::Program::parse(text, name, ".".as_ref()).unwrap();
        }
    }
}
