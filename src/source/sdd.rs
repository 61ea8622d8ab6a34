//! An SDD mission graph: a log of nodes, edges and tombstones, in which a later line updates an earlier one.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::item::{Aside, Item, List, Mark, Note};
use super::json::{Json, Node};
use super::{Document, Reader, Selection, Sign, SourceError};
use crate::base::text::commas;

/// What the log is called, also in the commit that a ref of SDD's names.
pub const LOG: &str = "events.jsonl";

pub struct Sdd;

/// The log, folded.
#[derive(Default)]
struct Graph {
    order: Vec<String>,
    nodes: HashMap<String, HashMap<&'static str, Vec<String>>>,
    retracted: HashSet<String>,
    /// The kind, where it comes from and where it goes.
    edges: BTreeSet<[String; 3]>,
}

impl Reader for Sdd {
    fn files_in(&self, folder: &Path) -> Vec<PathBuf> {
        super::first_of(folder, &[LOG, "mission-graph/events.jsonl", ".agents/mission-graph/events.jsonl"])
    }

    fn recognises(&self, document: &Document) -> Option<Sign> {
        let kind = document.first_line()?.root().get("type").text()?.to_lowercase();
        ["node", "edge", "tombstone"].contains(&&*kind).then_some(Sign::Content)
    }

    fn read(&self, document: &Document, _: &Selection) -> Result<List, SourceError> {
        let mut graph = Graph::default();
        for line in Json::lines(&document.text) {
            let (number, json) = line?;
            graph.take(json.root(), number)?;
        }
        graph.order.retain(|id| !graph.retracted.contains(id));
        let mut items: Vec<_> = graph.order.iter().map(|id| graph.item(id, document)).collect();
        let index: HashMap<_, _> = graph.order.iter().zip(0..).collect();
        for [kind, from, to] in graph.edges.iter().filter(|[_, from, _]| !graph.retracted.contains(from)) {
            match (&**kind, index.get(to).and_then(|at| items.get_mut::<usize>(*at))) {
                ("raw", Some(item)) => item.after.push(from.clone()),
                ("parent-child", Some(item)) => item.parent = Some(from.clone()),
                _ => {}
            }
        }
        let is_attended =
            |item: &&Item| item.aside.is_none() && graph.field(&item.id, "hitlOrAfk") == Some("hitl");
        let attended: Vec<_> = items.iter().filter(is_attended).map(|item| item.id.clone()).collect();
        let notes: Vec<_> = (!attended.is_empty()).then_some(Note::Attended(attended)).into_iter().collect();
        Ok(List { items, notes, ..List::default() })
    }
}

impl Graph {
    fn take(&mut self, event: Node, line: usize) -> Result<(), SourceError> {
        let need = |key| event.require(key, || format!("line {line}"));
        let edge = || Ok::<_, SourceError>([need("kind")?.to_lowercase(), need("from")?, need("to")?]);
        match &*need("type")?.to_lowercase() {
            "node" => {
                let id = need("id")?;
                if !self.nodes.contains_key(&id) {
                    self.order.push(id.clone());
                }
                self.retracted.remove(&id);
                let keys = ["kind", "status", "title", "touchSet", "briefPointer", "hitlOrAfk"].into_iter();
                let given = keys.filter(|key| event.get(key).is_list() || event.get(key).text().is_some());
                self.nodes.entry(id).or_default().extend(given.map(|key| (key, event.get(key).texts())));
            }
            "edge" => drop(self.edges.insert(edge()?)),
            "tombstone" if need("target")?.eq_ignore_ascii_case("edge") => drop(self.edges.remove(&edge()?)),
            "tombstone" => drop(self.retracted.insert(need("id")?)),
            _ => {}
        }
        Ok(())
    }

    fn field(&self, id: &str, key: &str) -> Option<&str> {
        Some(self.nodes.get(id)?.get(key)?.first()?)
    }

    fn item(&self, id: &str, document: &Document) -> Item {
        let touches = self.nodes.get(id).and_then(|node| node.get("touchSet")).cloned().unwrap_or_default();
        let made_up = if touches.is_empty() {
            format!("Mission {id}")
        } else {
            format!("Mission {id}: {}", commas(&touches))
        };
        let is_a_group = self.field(id, "kind").is_some_and(|kind| !kind.eq_ignore_ascii_case("mission"));
        let aside =
            self.field(id, "status").and_then(Aside::of_status).or(is_a_group.then_some(Aside::Group));
        // The log is only ever added to.
        let text = &document.text;
        let retired = serde_json::json!({"v": 1, "type": "node", "id": id, "status": "retired"});
        let ending = if text.trim_end_matches('\n').ends_with('\r') { "\r\n" } else { "\n" };
        let line = format!("{}{retired}{ending}", if text.ends_with('\n') { "" } else { ending });
        Item {
            marks: vec![Mark { span: text.len()..text.len(), done: aside.is_none().then_some(line) }],
            specs: self.field(id, "briefPointer").map(PathBuf::from).into_iter().collect(),
            aside,
            touches,
            ..Item::new(id, self.field(id, "title").unwrap_or(&made_up))
        }
    }
}
