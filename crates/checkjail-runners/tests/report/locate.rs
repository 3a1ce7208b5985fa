use checkjail_runners::output::{Format, Location};

use crate::{capture, read};

/// The candidates for each test, in a workspace of these paths and texts.
fn locate(format: Format, report: &str, files: &[(&str, &str)]) -> Vec<String> {
    let paths: Vec<_> = files.iter().map(|(path, _)| *path).collect();
    let text = |path: &str| files.iter().find(|file| file.0 == path).map(|file| file.1.to_owned());
    let name = |location| match location {
        Location::File(file) => paths[file].to_owned(),
        Location::OneOf(all) => {
            all.iter().map(|&file| paths[file]).collect::<Vec<_>>().join(" or ")
        }
        Location::Unknown => "?".to_owned(),
    };
    let mut names: Vec<_> =
        read(format, report).locate(&paths, text).into_iter().map(name).collect();
    names.dedup();
    names
}

#[test]
fn a_class_names_its_file() {
    let files =
        [("tests/test_title.py", ""), ("test_title.py", ""), ("src/test/java/a/BTest.java", "")];
    assert_eq!(locate(Format::Junit, capture!("pytest.xml"), &files), ["tests/test_title.py"]);
    let java = "<testsuite><testcase classname='a.BTest$Inner' name='c'/></testsuite>";
    assert_eq!(locate(Format::Junit, java, &files), ["src/test/java/a/BTest.java"]);
}

#[test]
fn a_unittest_and_a_stand_in_are_in_their_module() {
    let files = ["broken/test_gui.py", "broken/test_import.py", "broken/test_setup.py"];
    let output = capture!("unittest-3.13-broken.txt");
    assert_eq!(locate(Format::Unittest, output, &files.map(|path| (path, ""))), files);
}

#[test]
fn a_path_may_be_absolute_or_relative_to_a_package() {
    let files = [("title.test.js", ""), ("test/title.test.js", ""), ("web/a.test.js", "")];
    assert_eq!(locate(Format::Junit, capture!("node.xml"), &files), ["?", "test/title.test.js"]);
    assert_eq!(locate(Format::Junit, capture!("vitest.xml"), &files), ["web/a.test.js"]);
    assert_eq!(
        locate(Format::Tap, capture!("node-tap.txt"), &files),
        ["?", "test/title.test.js", "?"]
    );
}

#[test]
fn a_rust_test_is_in_the_file_of_its_module() {
    let files = [
        ("src/lib.rs", "mod words; mod tests { }"),
        ("src/tests.rs", ""),
        ("src/words/mod.rs", ""),
        ("tests/title.rs", ""),
    ];
    assert_eq!(
        locate(Format::Cargo, capture!("cargo.txt"), &files),
        ["src/lib.rs", "src/words/mod.rs", "src/lib.rs", "?", "tests/title.rs", "src/lib.rs",]
    );
}

#[test]
fn manifests_tell_packages_apart_where_the_report_names_them() {
    let files = [
        ("a/Cargo.toml", "name = \"pkg-a\""),
        ("a/src/lib.rs", ""),
        ("a/tests/api.rs", ""),
        ("b/Cargo.toml", "name = \"pkg-b\""),
        ("b/src/lib.rs", ""),
        ("b/tests/api.rs", ""),
    ];
    let either = "a/tests/api.rs or b/tests/api.rs";
    assert_eq!(
        locate(Format::Cargo, capture!("cargo-workspace.txt"), &files),
        ["a/src/lib.rs", either, "b/src/lib.rs", either, "a/src/lib.rs", "b/src/lib.rs",]
    );
    assert_eq!(
        locate(Format::Junit, capture!("nextest.xml"), &files),
        ["a/tests/api.rs", "a/src/lib.rs", "b/src/lib.rs", "b/tests/api.rs",]
    );
}

#[test]
fn a_go_test_is_where_its_package_defines_the_function() {
    let files = [
        ("go/go.mod", "module example.com/m\n"),
        (
            "go/title/a_test.go",
            "func TestErrorHandling(t *testing.T) {}\nfunc TestA(t *testing.T) {}",
        ),
        ("go/title/b_test.go", "func TestLeads(t *testing.T) {}"),
        ("go/main0/a_test.go", "func TestA(t *testing.T) {}"),
    ];
    assert_eq!(
        locate(Format::Go, capture!("go-json.txt"), &files),
        ["go/title/a_test.go", "go/title/b_test.go", "?", "go/main0/a_test.go",]
    );
}
