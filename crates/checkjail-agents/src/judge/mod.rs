//! What a judge or an examiner is asked, how its answer is read, and calling a model's URL.

mod ballot;
mod endpoint;
mod exam;
mod grade;
mod json;
mod question;

pub use ballot::{Ballot, read_ballot, read_scores};
pub use endpoint::{Endpoint, Reply};
pub use exam::{Script, exam_prompt, exam_prompt_with_files, exam_schema, read_scripts};
pub use grade::grade;
pub use json::read_json;
pub use question::{Question, check_size, vote_schema};
