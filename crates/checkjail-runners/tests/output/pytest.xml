<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="0" failures="2" skipped="0" tests="3" time="0.217" timestamp="2026-12-25T11:44:56.024504+00:00"><testcase classname="tests.test_title.TestTitle" name="test_error_handling" time="0.006" /><testcase classname="tests.test_title.TestTitle" name="test_long_keyword_that_leads_the_title" time="0.001"><failure message="AssertionError: False != True">self = &lt;test_title.TestTitle testMethod=test_long_keyword_that_leads_the_title&gt;

    def test_long_keyword_that_leads_the_title(self):
&gt;       self.assertEqual(leads("a b c d", "a b c d e"), True)
E       AssertionError: False != True

tests/test_title.py:8: AssertionError</failure></testcase><testcase classname="tests.test_title" name="test_plain" time="0.005"><failure message="AssertionError: assert 3 == 4&#10; +  where 3 = len('abc')">def test_plain():
&gt;       assert len("abc") == 4
E       AssertionError: assert 3 == 4
E        +  where 3 = len('abc')

tests/test_title.py:10: AssertionError</failure></testcase></testsuite></testsuites>