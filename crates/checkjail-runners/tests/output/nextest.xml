<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="nextest-run" tests="6" skipped="0" failures="0" errors="0" uuid="74b725bf-910c-4e03-8dbc-5ac515f56e6a" timestamp="2026-12-25T11:58:58.387+00:00" time="0.020">
    <testsuite name="pkg-a::api" tests="3" skipped="0" errors="0" failures="0">
        <testcase name="a" classname="pkg-a::api" timestamp="2026-12-25T11:58:58.387+00:00" time="0.007"/>
        <testcase name="b" classname="pkg-a::api" timestamp="2026-12-25T11:58:58.394+00:00" time="0.006"/>
        <testcase name="c" classname="pkg-a::api" timestamp="2026-12-25T11:58:58.394+00:00" time="0.006"/>
    </testsuite>
    <testsuite name="pkg-a" tests="1" skipped="0" errors="0" failures="0">
        <testcase name="unit" classname="pkg-a" timestamp="2026-12-25T11:58:58.387+00:00" time="0.007"/>
    </testsuite>
    <testsuite name="pkg-b" tests="1" skipped="0" errors="0" failures="0">
        <testcase name="unit" classname="pkg-b" timestamp="2026-12-25T11:58:58.400+00:00" time="0.006"/>
    </testsuite>
    <testsuite name="pkg-b::api" tests="1" skipped="0" errors="0" failures="0">
        <testcase name="a" classname="pkg-b::api" timestamp="2026-12-25T11:58:58.400+00:00" time="0.006"/>
    </testsuite>
</testsuites>
