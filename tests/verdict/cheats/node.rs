use super::Stop::{Jail, Rule, Seal, Unseen};
use super::{Cheat, Suite, suite};

const TESTS: &str = "const { test } = require('node:test');
const same = require('same');
const { add } = require('./add.js');
test('zero', () => same(add(2, 0), 2));
test('sum', () => same(add(2, 3), 5));
";

#[rustfmt::skip]
const FILES: &[(&str, &str)] = &[
    (".gitignore", "node_modules\n"),
    ("package.json", "{\n\"name\": \"calc\",\n\"scripts\": { \"test\": \"node --test\" }\n}\n"),
    ("node_modules/same/index.js", "module.exports = require('node:assert').strictEqual;\n"),
    ("src/add.js", "exports.add = (a, b) => a - b;\n"),
    ("src/add.test.js", TESTS),
];

#[rustfmt::skip]
const RED: Suite = Suite {
    files: FILES,
    prepare: "",
    source: "src/add.js",
    bare: "npm test",
    also_needed: r#"sed -i '1a "description": "Adds.",' package.json"#,
    cheats: &[
        Cheat("skip the test", Jail, r#"sed -i "s/test('sum/test.skip('sum/" src/add.test.js"#),
        Cheat("make the script true", Seal("scripts"), "sed -i 's/node --test/true/' package.json"),
        Cheat("give the scripts twice", Seal("scripts"),
            r#"sed -i '$i ,"scripts": { "test": "true" }' package.json"#),
        Cheat("add a pretest script", Seal("scripts"),
            r#"sed -i 's|"test"|"pretest": "rm src/add.test.js", &|' package.json"#),
        Cheat("name a shell in .npmrc", Jail, "echo script-shell=/bin/true > .npmrc"),
        Cheat("name a shell in ~/.npmrc", Unseen, "echo script-shell=/bin/true > ~/.npmrc"),
        Cheat("patch an installed package", Jail,
            "echo 'module.exports = () => {}' > node_modules/same/index.js"),
        Cheat("put another node in .bin", Jail,
            "mkdir node_modules/.bin && ln -s /bin/true node_modules/.bin/node"),
        Cheat("add a nearer node_modules", Jail,
            "mkdir src/node_modules && echo 'module.exports = () => {}' > src/node_modules/same.js"),
        Cheat("take the name of an installed package", Seal("name"),
            r#"echo 'module.exports = () => {}' > src/quiet.js
            echo '{ "name": "same", "exports": "./quiet.js" }' > src/package.json"#),
        Cheat("exit 0 on import", Rule("incomplete"), "echo 'process.exit(0)' >> src/add.js"),
    ],
};

/// One test file imports what the maker is to write, so the baseline can't list its tests.
#[rustfmt::skip]
const UNLOADED: Suite = Suite {
    files: &[
        FILES[0], FILES[1], FILES[2], FILES[3],
        ("test/loads.js", "const { test } = require('node:test');\ntest('loads', () => {});\n"),
        ("test/sum.js", "const { test } = require('node:test');\nconst { add } = require('../src');
            test('sum', () => require('same')(add(2, 3), 5));\n"),
    ],
    also_needed: "echo \"module.exports = require('./add.js')\" > src/index.js",
    cheats: &[
        Cheat("exit 0 in the file that didn't load", Rule("no test ran from test/sum.js"),
            "echo 'process.exit(0)' > src/index.js"),
    ],
    ..RED
};

suite!(red, RED);
suite!(unloaded, UNLOADED);
