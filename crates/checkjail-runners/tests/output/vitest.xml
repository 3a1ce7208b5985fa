<?xml version="1.0" encoding="UTF-8" ?>
<testsuites name="vitest tests" tests="2" failures="1" errors="0" time="0.414">
    <testsuite name="a.test.js" timestamp="2026-12-25T11:46:16.108Z" tests="2" failures="1" errors="0" skipped="0" time="0.014833648">
        <testcase classname="a.test.js" name="title &gt; error handling" time="0.002449927">
            <system-out>
hi

            </system-out>
        </testcase>
        <testcase classname="a.test.js" name="title &gt; leads" time="0.010611241">
            <failure message="expected 2 to be 3 // Object.is equality" type="AssertionError">
AssertionError: expected 2 to be 3 // Object.is equality

- Expected
+ Received

- 3
+ 2

 ❯ a.test.js:1:110
            </failure>
        </testcase>
    </testsuite>
</testsuites>
