<?xml version="1.0" encoding="utf-8"?>
<testsuites>
	<testcase name="test/early.test.js" time="0.107839" classname="test" file="/project/test/early.test.js"/>
	<testcase name="test/helper.js" time="0.120526" classname="test" file="/project/test/helper.js"/>
	<testcase name="error handling" time="0.002744" classname="test" file="/project/test/title.test.js"/>
	<testsuite name="title" time="0.002410" disabled="0" errors="0" tests="2" failures="1" skipped="1">
		<testcase name="leads" time="0.001746" classname="test" file="/project/test/title.test.js" failure="Expected values to be strictly equal:&#10;&#10;2 !== 3&#10;">
			<failure type="testCodeFailure" message="Expected values to be strictly equal:&#10;&#10;2 !== 3">
Error [ERR_TEST_FAILURE]: Expected values to be strictly equal:

2 !== 3

  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: AssertionError [ERR_ASSERTION]: Expected values to be strictly equal:
  
  2 !== 3
  
      at TestContext.&lt;anonymous> (/project/test/title.test.js:3:52)
    generatedMessage: true,
    code: 'ERR_ASSERTION',
    actual: 2,
    expected: 3,
    operator: 'strictEqual',
    diff: 'simple'
  }
}
			</failure>
		</testcase>
		<testcase name="later # maybe" time="0.000162" classname="test" file="/project/test/title.test.js">
			<skipped type="skipped" message="true"/>
		</testcase>
	</testsuite>
	<testcase name="empty" time="0.000105" classname="test" file="/project/test/title.test.js"/>
	<!-- tests 5 -->
	<!-- suites 2 -->
	<!-- pass 3 -->
	<!-- fail 1 -->
	<!-- cancelled 0 -->
	<!-- skipped 1 -->
	<!-- todo 0 -->
	<!-- duration_ms 413.876129 -->
</testsuites>
