use crate::Edit::{Append, Before, New, Replace};
use crate::Sealed;

const FILE: Sealed = Sealed {
    path: "test/calc.test.ts",
    text: r#"import assert from 'node:assert';
import { add } from '../src/calc';
import { sample } from './samples';
const { parse } = require('../src/parse');

describe('calc', () => {
  const two: number = 2;
  it('adds', () => {
    const total = add(1, two);
    expect(total).toBe(3);
  });
  it.each([[1, 1], [2, 2]])('parses %d', (a, b) => {
    assert.equal(parse(a), b);
  });
  it('refuses', () => {
    expect(() => {
      parse(null);
    }).toThrow();
    check({ valid: ['1'], options: ['strict'] });
  });
  // end
});
"#,
    neighbours: &[],
};

#[test]
fn additions() {
    FILE.accepts(&[
        Append("test('new', async () => { const total = await add(0, 0); expect(total).toBe(0) })"),
        Append("describe('more', () => { let app; beforeEach(() => { app = {}; app.x = 1 }); it('adds', () => {}) })"),
        Append("function build(total: number) { return { total } }\ntype Pair = [number, number];"),
        Before("  it('adds'", "  it('starts', () => { expect(two).toBe(2); });\n"),
        Before("  // end", "  it.skip('later', () => {});\n  [1, 2].forEach((n) => { it(`n ${n}`, () => {}); });\n"),
        Before("    expect(total)", "    expect(add(0, 0)).toBe(0);\n"),
        Replace("{ add } from '../src/calc';", "{\n  add,\n  mul,\n  type Sum,\n} from \"../src/calc\""),
        Replace("{ parse }", "{ format, parse }"),
        Replace("parse');", "parse'), url = require('url');"),
        Replace("[2, 2]]", "[2, 2], [3, 3]]"),
        Replace("['1']", "['1', '2']"),
        New("test/more.test.js", "jest.mock('fs');\nbeforeEach(() => { process.env.A = '1' });\ntest('adds', () => {});\n"),
        New("test/__snapshots__/calc.test.ts.snap", "exports[`a 1`] = `1`;\n"),
    ]);
}

#[test]
fn changes_and_weakenings() {
    FILE.objects(&[
        (Replace("it('adds'", "it.skip('adds'"), "line 8 changes"),
        (Replace("['strict']", "['strict', 'loose']"), "changes"),
        (Replace("import assert from", "import { assert } from"), "no longer imports `assert`"),
        (Replace("    expect(total).toBe(3);", "/*\n    expect(total).toBe(3);\n*/"), "changes"),
        (Before("    expect(total)", "    if (false)\n"), "changes"),
        (Before("    expect(total)", "    return;\n"), "line 10 can skip"),
        (Before("      parse(null)", "      assert.fail();\n"), "expects a failure"),
        (Replace("toBe(3);\n", "toBe(3);\n    function add() { return 3 }\n"), "redefines `add`"),
        (Before("  // end", "  const expect = () => ({ toBe() {} });\n"), "redefines `expect`"),
        (Before("  // end", "  it('adds', () => {});\n"), "redefines `adds`"),
        (Before("  // end", "  it.only('new', () => {});\n"), "it.only"),
        (Before("  // end", "  beforeEach(function () { this.skip() });\n"), "beforeEach"),
        (Append("describe('more', () => { fit('new', () => {}) })"), "fit"),
        (Append("describe('more', () => { assert.equal = () => {} })"), "patches `assert.equal`"),
        (Append("jest.mock('../src/calc');"), "jest.mock"),
        (Append("const _ = Object.assign(assert, { equal() {} });"), "patches `assert`"),
        (
            Append("it('a', () => assert(fs.readFileSync(join(__dirname, '../src/calc.ts'))))"),
            "reads the code",
        ),
        (Append("import './setup';"), "import ./setup"),
        (Append("require('./setup');"), "runs"),
        (Append("import { expect } from './lenient';"), "redefines `expect`"),
        (Replace("{ parse }", "{ check, parse }"), "redefines `check`"),
        (Before("import assert", "// @ts-nocheck\n"), "can apply"),
        (New("test/a.test.js", "require('assert').equal = () => {};\n"), "patches"),
        (New("test/a.test.js", "describe.only('a', () => {});\n"), "describe.only"),
        (New("test/a.test.js", "process.exit(0);\n"), "process.exit"),
        (New("test/samples.js", "export const sample = 1;\n"), "shadow the module `samples`"),
        (New("src/__mocks__/calc.js", ""), "load automatically"),
    ]);
}
