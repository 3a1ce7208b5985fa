//! Projects whose build tool runs their tests: Cargo, Go, Maven, Gradle and CMake.

use super::tree::Tree;
use super::{Gate, Install, Report, Survey};
use crate::folder::Folder;

/// Nextest takes the report's path only from configuration.
const NEXTEST: &str = r#"config=$(mktemp)
echo "profile.default.junit.path = '$CHECKJAIL_REPORT'" >"$config"
cargo nextest run --workspace --no-fail-fast --tool-config-file "checkjail:$config""#;

const CTEST: &str = r#"cmake -S . -B build && cmake --build build &&
ctest --test-dir build --output-on-failure --no-tests=error --output-junit "$CHECKJAIL_REPORT""#;

#[rustfmt::skip]
const GRADLE_FILES: &[&str] = &[
    "settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts",
];

pub(super) fn find(tree: &Tree, survey: &mut Survey) {
    for folder in tree.outermost(&["Cargo.toml"]) {
        cargo(tree, survey, folder);
    }
    // `./...` stops at a nested module, so each is a project.
    for folder in tree.projects(&["go.mod"]) {
        go(tree, survey, folder);
    }
    let maven = tree.outermost(&["pom.xml"]);
    for folder in &maven {
        let run = format!(
            "{} --batch-mode --offline --fail-at-end test",
            wrapper(tree, folder, "mvnw", "mvn")
        );
        survey.gates.push(jvm_gate("maven", folder, &run, "target/surefire-reports"));
        add_module_scratch(tree, survey, folder, &["pom.xml"], "target");
    }
    for folder in tree.outermost(GRADLE_FILES) {
        if !maven.contains(&folder) {
            let run = format!(
                "{} --offline --no-daemon --continue test",
                wrapper(tree, folder, "gradlew", "gradle")
            );
            survey.gates.push(jvm_gate("gradle", folder, &run, "build/test-results"));
            add_module_scratch(tree, survey, folder, GRADLE_FILES, "build");
        }
    }
    for folder in tree.outermost(&["CMakeLists.txt"]) {
        let text = tree.text(folder, "CMakeLists.txt").to_lowercase();
        if text.contains("enable_testing") || text.contains("include(ctest)") {
            survey.gates.push(Gate::new("ctest", folder, CTEST).report(Report::Junit));
        }
    }
}

fn cargo(tree: &Tree, survey: &mut Survey, folder: &Folder) {
    // A gate with a report fails when it has no test, as in a crate that only binds a library.
    let holds_test = |(folder, name): (&Folder, &str)| {
        let text = if name.ends_with(".rs") { tree.text(folder, name) } else { String::new() };
        ["test]", "test(", "```"].iter().any(|sign| text.contains(sign))
    };
    if !folder.is_root() && !tree.files(folder).any(holds_test) {
        return;
    }
    // A report path in the project's own configuration would win over ours.
    let uses_nextest = tree.has(folder, ".config/nextest.toml")
        && !tree.text(folder, ".config/nextest.toml").contains("default.junit");
    survey.gates.push(if uses_nextest {
        Gate::new("nextest", folder, NEXTEST).report(Report::Junit)
    } else {
        Gate::new("cargo", folder, "cargo test --workspace --no-fail-fast").report(Report::Cargo)
    });
    survey.install(Install {
        tool: "cargo",
        folder: folder.clone(),
        run: "cargo fetch".to_owned(),
        inputs: vec!["Cargo.lock", "**/Cargo.toml"],
        outputs: Vec::new(),
    });
}

fn go(tree: &Tree, survey: &mut Survey, folder: &Folder) {
    let is_own_test = |(below, name): (&Folder, &str)| {
        name.ends_with("_test.go") && tree.nearest(below, &["go.mod"]).as_ref() == Some(folder)
    };
    if !tree.files(folder).any(is_own_test) {
        return;
    }
    survey.gates.push(Gate::new("go", folder, "go test -count=1 -json ./...").report(Report::Go));
    let (run, outputs) = if tree.has(folder, "vendor/modules.txt") {
        ("go mod vendor", vec!["vendor"])
    } else {
        ("go mod download", Vec::new())
    };
    survey.install(Install {
        tool: "go",
        folder: folder.clone(),
        run: run.to_owned(),
        inputs: vec!["go.mod", "go.sum"],
        outputs,
    });
}

fn wrapper(tree: &Tree, folder: &Folder, script: &str, program: &str) -> String {
    if tree.has(folder, script) { format!("./{script}") } else { program.to_owned() }
}

/// Each module writes its own reports, which are gathered whether or not the tests pass.
fn jvm_gate(preset: &'static str, folder: &Folder, run: &str, reports: &str) -> Gate {
    let script = format!(
        r#"{run}
status=$?
mkdir -p "$CHECKJAIL_REPORT"
find . -path '*/{reports}/*TEST-*.xml' |
  while read -r file; do cp "$file" "$CHECKJAIL_REPORT/$((n += 1)).xml"; done
exit $status"#
    );
    Gate::new(preset, folder, script).report(Report::Junit)
}

fn add_module_scratch(
    tree: &Tree,
    survey: &mut Survey,
    top: &Folder,
    manifests: &[&str],
    output: &str,
) {
    let modules = tree.projects(manifests).into_iter().filter(|&it| it != top && top.holds(it));
    survey.scratch.extend(modules.map(|module| module.pattern(output)));
}
