//! What the presets protect, and what they leave to the maker.

use checkjail_model::{Class, Classifier, List, Marks, RelPath};
use checkjail_runners::{Catalog, Preset};

fn preset(name: &str) -> Option<Preset> {
    Catalog::built_in().preset(name)
}

fn marks(preset: &Preset, path: &str) -> Marks {
    let classifier = Classifier::new(preset.rules.clone()).expect("valid patterns");
    classifier.marks(&RelPath::new(path).expect("a relative path"), || false)
}

fn protects(preset: &Preset, path: &str) -> bool {
    marks(preset, path).class().is_sealed()
}

fn discards(preset: &Preset, path: &str) -> bool {
    marks(preset, path).class() == Class::Scratch
}

#[test]
fn what_steers_a_runner_is_told_from_tests_and_their_data() {
    for (name, tests, config) in [
        ("pytest", "tests/test_a.py tests/data.json", "tests/conftest.py pytest.py poetry.toml"),
        ("cargo", "tests/a.rs src/snapshots/a.snap", "build.rs .cargo/config.toml"),
        ("jest", "src/a.test.ts test/util.js", "jest.config.js __mocks__/fs.js"),
        ("make", "tests/a.out", "Makefile tests/rules.mk"),
    ] {
        let preset = preset(name).unwrap();
        for (paths, is_config) in [(tests, false), (config, true)] {
            for path in paths.split(' ') {
                assert!(protects(&preset, path), "{name}: {path}");
                assert_eq!(marks(&preset, path).has(List::Config), is_config, "{name}: {path}");
            }
        }
    }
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
        ("dotnet", "Directory.Build.props a/a.csproj Calc.Tests/AddTests.cs"),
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
    let catalog = Catalog::built_in();
    for preset in catalog.names().filter_map(preset) {
        let classifier = Classifier::new(preset.rules).unwrap();
        for path in paths.split_whitespace() {
            let class = classifier.marks(&RelPath::new(path).unwrap(), || false).class();
            assert_eq!(class, Class::Ordinary, "{}: {path}", preset.name);
        }
    }
}

#[test]
fn each_pattern_is_on_the_line_that_it_names() {
    let catalog = Catalog::built_in();
    assert_ne!(catalog.names().count(), 0);
    for pattern in catalog.names().flat_map(|name| preset(name).unwrap().rules) {
        let (file, line) = pattern.origin.split_once(':').unwrap();
        let text = std::fs::read_to_string(file.replace("policies/runners", "presets")).unwrap();
        let line = text.lines().nth(line.parse::<usize>().unwrap() - 1).unwrap();
        assert!(line.contains(&format!("{:?}", pattern.text)), "{pattern:?}");
    }
}

#[test]
fn a_folder_moves_anchored_patterns_and_the_cache() {
    let nested = preset("nextest:./a[1]/").unwrap();
    assert_eq!(nested.cache, ["a[1]/target"]);
    assert!(discards(&nested, "a[1]/target/debug"));
    assert!(!discards(&nested, "a1/target/debug"));
    assert!(!discards(&nested, "target/debug"));
}

#[test]
fn unknown_names_and_outside_folders_are_refused() {
    for name in ["pytset", "shared/python", "pytest:..", "pytest:/etc"] {
        assert_eq!(preset(name), None, "{name}");
    }
}
