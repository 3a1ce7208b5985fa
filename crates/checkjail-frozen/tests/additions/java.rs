use crate::Edit::{Append, Before, New, Replace};
use crate::Sealed;

const FILE: Sealed = Sealed {
    path: "src/test/java/CalcTest.java",
    text: r#"import static org.junit.jupiter.api.Assertions.*;
import org.junit.jupiter.api.*;

class CalcTest extends Base {
    @Test
    void adds() {
        int total = Calc.add(1, 2);
        assertEquals(3, total);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void doubles(int n) {
        assertEquals(2 * n, Calc.add(n, n));
    }
    // end
}
"#,
    neighbours: &[("src/test/java/Base.java", "class Base { @Test void inherited() {} }")],
};

#[test]
fn additions() {
    FILE.accepts(&[
        Before("    @Test", "    @Test\n    void starts() { int total = 0; total = 1; assertEquals(1, total); }\n"),
        Before("    // end", "    private static final int LIMIT = 3;\n    @Nested class More { @BeforeEach void setUp() {} }\n"),
        Before("class CalcTest", "import java.util.List;\nimport java.io.*;\n"),
        Before("        assertEquals(3", "        assertTrue(total > 0);\n"),
        Replace("{1, 2}", "{1, 2, 3}"),
        New("src/test/java/MoreTest.java", "class MoreTest { int n; @BeforeEach void setUp() { n = 1; } @Test void adds() {} }\n"),
    ]);
}

#[test]
fn changes_and_weakenings() {
    FILE.objects(&[
        (Before("    void adds", "    @Disabled\n"), "changes"),
        (Before("        assertEquals(3", "        assumeTrue(false);\n"), "line 8 can skip"),
        (Before("        assertEquals(3", "        total = 3;\n"), "redefines `total`"),
        (Before("        assertEquals(3", "        // \\u000a if (false)\n"), "can apply"),
        (
            Before("    // end", "    static void assertEquals(int a, int b) {}\n"),
            "redefines `assertEquals`",
        ),
        (Before("    // end", "    @BeforeEach void prepare() {}\n"), "can apply"),
        (Before("    // end", "    static { Calc.lenient = true; }\n"), "patches"),
        (
            Before("class CalcTest", "import static fake.Lenient.assertEquals;\n"),
            "redefines `assertEquals`",
        ),
        (Before("    // end", "    @Test void inherited() {}\n"), "redefines `inherited`"),
        (Append("class Calc {}"), "redefines `Calc`"),
        (New("src/test/java/Calc.java", "class Calc {}\n"), "redefines `Calc`"),
    ]);
}
