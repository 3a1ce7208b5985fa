//! What the presets protect, and what they leave to the maker.

use checkjail_runners::{Line, Preset, names, preset};
use ignore::gitignore::GitignoreBuilder;

fn matches<'a>(lines: impl IntoIterator<Item = &'a Line>, path: &str) -> bool {
    let mut builder = GitignoreBuilder::new("");
    for Line { pattern, .. } in lines {
        let anchor = if pattern.contains(['*', '/']) { "" } else { "/" };
        builder.add_line(None, &format!("{anchor}{pattern}")).expect("a valid pattern");
    }
    let matcher = builder.build().expect("valid patterns");
    matcher.matched_path_or_any_parents(path, false).is_ignore()
}

fn protects(preset: &Preset, path: &str) -> bool {
    let lines = [&preset.protect, &preset.tests, &preset.installed];
    matches(lines.into_iter().flatten(), path) && !matches(&preset.scratch, path)
}

#[test]
fn what_a_runner_loads_is_protected() {
    for (name, paths) in [
        ("pytest", "src/conftest.py pytest.py pluggy/__init__.py argparse.py tests/data.json"),
        ("pytest", "src/x.dist-info/entry_points.txt .venv/lib/a.pth src/sitecustomize.py tox.ini"),
        ("pytest:api", "api/pytest.py conftest.py api/test/helper.py"),
        ("unittest", "unittest/__init__.py difflib.py app/tests.py"),
        ("cargo", ".cargo/config.toml rust-toolchain a/build.rs src/tests.rs src/snapshots/a.snap"),
        ("nextest", ".config/nextest.toml tests/a.rs"),
        ("go", "a/main_test.go go.work a/testdata/in vendor/modules.txt"),
        ("node", ".npmrc src/node_modules/a/index.js src/a.test.mjs test/a.js"),
        ("jest", "jest.config.cjs .babelrc __mocks__/fs.js src/a.spec.tsx"),
        ("vitest", "a/vite.config.ts postcss.config.js src/__snapshots__/a.snap"),
        ("make", "GNUmakefile check"),
        ("shell", "tests/lib.sh"),
        ("maven", ".mvn/maven.config a/pom.xml a/src/test/java/A.java"),
        ("gradle", "a/build.gradle.kts gradle/wrapper/gradle-wrapper.jar"),
        ("rspec", ".rspec-local spec/support/a.rb"),
        ("ctest", "CTestCustom.cmake tests/a.c"),
    ] {
        let preset = preset(name).unwrap();
        for path in paths.split(' ') {
            assert!(protects(&preset, path), "{name} leaves {path} open");
        }
    }
}

#[test]
fn no_preset_takes_source_or_dependencies_from_the_maker() {
    let paths = "src/lib.rs src/build.rs src/target/mod.rs src/build/a.py src/coverage/a.ts \
        app/types.py app/testing.py code/main.py locale/de.po types.ts token.go models/a.pth \
        src/latest.js src/main/java/a/target/A.java lib/a.rb gradle/libs.versions.toml \
        pyproject.toml uv.lock Cargo.toml Cargo.lock go.mod go.sum package.json pnpm-lock.yaml";
    for preset in names().filter_map(preset) {
        for path in paths.split(' ') {
            assert!(!protects(&preset, path), "{} protects {path}", preset.name);
            assert!(!matches(&preset.scratch, path), "{} discards {path}", preset.name);
        }
    }
}

#[test]
fn each_pattern_is_on_the_line_that_it_names() {
    assert_ne!(names().count(), 0);
    for name in names() {
        let it = preset(name).unwrap();
        let manifests = it.keys.into_iter().map(|(manifest, _)| manifest).collect();
        for line in
            [it.protect, it.tests, it.installed, it.scratch, it.rust_tests, manifests].concat()
        {
            let text = std::fs::read_to_string(line.file.replace("policies/runners", "presets"));
            let quoted = format!("{:?}", line.pattern);
            let found = text.unwrap().lines().nth(line.line - 1).unwrap().contains(&quoted);
            assert!(found, "{line:?}");
        }
    }
}

#[test]
fn a_folder_moves_anchored_patterns_and_the_cache() {
    let nested = preset("nextest:./a[1]/").unwrap();
    assert_eq!(nested.cache, ["a[1]/target"]);
    assert!(matches(&nested.scratch, "a[1]/target/debug"));
    assert!(!matches(&nested.scratch, "a1/target/debug"));
    assert!(!matches(&nested.scratch, "target/debug"));
}

#[test]
fn unknown_names_and_outside_folders_are_refused() {
    for name in ["pytset", "shared/python", "pytest:..", "pytest:/etc"] {
        assert_eq!(preset(name), None, "{name}");
    }
}
