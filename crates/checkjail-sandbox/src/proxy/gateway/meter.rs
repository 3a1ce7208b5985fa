//! Counting what passes the gateway, and what it costs.

use std::cell::{Cell, RefCell};
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use checkjail_model::Usage;
use checkjail_policy::Policy;
use hyper::Response;
use hyper::body::{Body, Bytes, Frame, Incoming, SizeHint};
use hyper::header::CONTENT_TYPE;

use super::scanner::{Framing, Scanner, Statement};

/// The calls of one command.
pub(crate) struct Meter {
    policy: Rc<Policy>,
    budget_usd: Option<f64>,
    /// For each model a sum of what is known, and one of the calls whose usage isn't.
    sums: RefCell<Vec<Usage>>,
    has_refused: Cell<bool>,
}

impl Meter {
    pub(crate) fn new(policy: Rc<Policy>, budget_usd: Option<f64>) -> Rc<Self> {
        Rc::new(Self { policy, budget_usd, sums: RefCell::default(), has_refused: Cell::default() })
    }

    pub(crate) fn take(&self) -> Vec<Usage> {
        self.sums.take()
    }

    /// Whether a call came after the budget was spent.
    pub(crate) fn has_refused(&self) -> bool {
        self.has_refused.get()
    }

    /// Whether there is money left for another call.
    pub(super) fn admit(&self) -> bool {
        let spent_usd: f64 = self.sums.borrow().iter().filter_map(|sum| sum.cost_usd).sum();
        let is_spent = self.budget_usd.is_some_and(|budget| spent_usd >= budget);
        self.has_refused.set(self.has_refused() || is_spent);
        !is_spent
    }

    pub(super) fn start(self: &Rc<Self>) -> Reading {
        Reading { meter: Some(Rc::clone(self)), scanner: Scanner::new(Framing::Document) }
    }

    /// What a cut answer did say counts too, or hanging up would be a way round the budget.
    fn count(&self, Statement { model, input, cached, output, cost_usd }: Statement) {
        let is_whole = input.is_some() && output.is_some();
        if !is_whole {
            self.add(Usage { model: model.clone(), requests: Some(1), ..Usage::default() });
        }
        if input.is_some() || output.is_some() {
            let price = self.policy.price(model.as_deref());
            let by_price = price.map(|it| it.of(input.unwrap_or(0), cached, output.unwrap_or(0)));
            self.add(Usage {
                cost_usd: cost_usd.or(by_price),
                input_tokens: input,
                output_tokens: output,
                requests: Some(is_whole.into()),
                model,
            });
        }
    }

    fn add(&self, call: Usage) {
        let is_alike = |sum: &&mut Usage| {
            sum.model == call.model
                && sum.tokens().is_some() == call.tokens().is_some()
                && sum.cost_usd.is_some() == call.cost_usd.is_some()
        };
        let mut sums = self.sums.borrow_mut();
        match sums.iter_mut().find(is_alike) {
            Some(sum) => *sum = Usage::sum([&*sum, &call].into_iter()),
            None => sums.push(call),
        }
    }
}

/// One call. However it ends, it is counted when this is dropped.
pub(super) struct Reading {
    meter: Option<Rc<Meter>>,
    scanner: Scanner,
}

impl Drop for Reading {
    fn drop(&mut self) {
        self.meter.iter().for_each(|meter| meter.count(self.scanner.statement()));
    }
}

/// An answer's body, which is read as it passes.
pub(super) struct Metered {
    body: Incoming,
    reading: Option<Reading>,
}

impl Metered {
    pub(super) fn tap(
        response: Response<Incoming>,
        mut reading: Option<Reading>,
    ) -> Response<Self> {
        let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
        if let Some(reading) = &mut reading {
            if kind.is_some_and(|kind| kind.to_ascii_lowercase().starts_with("text/event-stream")) {
                reading.scanner = Scanner::new(Framing::Lines);
            }
            // A call that the upstream turned down isn't billed.
            reading.meter.take_if(|_| !response.status().is_success());
        }
        response.map(|body| Self { body, reading })
    }
}

impl Body for Metered {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(context));
        let bytes = frame.as_ref().and_then(|frame| frame.as_ref().ok()?.data_ref());
        if let Some((reading, bytes)) = self.reading.as_mut().zip(bytes) {
            reading.scanner.feed(bytes);
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
