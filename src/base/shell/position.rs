//! Where a command stands in its script. It is handed down the tree, since looking up from a node
//! takes as long as the script is.

use tree_sitter::Node;

#[derive(Clone, Copy)]
pub(super) struct Position<'t> {
    /// Something after it can hide its failure.
    masked: bool,
    /// A later stage of a pipeline can, unless `pipefail` is set.
    piped: bool,
    substituted: bool,
    /// The statement whose redirections are its own, as it ends a list or a pipeline that has them.
    pub redirected: Option<Node<'t>>,
}

impl<'t> Position<'t> {
    pub const TOP: Self = Self { masked: false, piped: false, substituted: false, redirected: None };

    pub fn is_decisive(self, pipefail: bool) -> bool {
        !self.masked && (pipefail || !self.piped)
    }

    pub fn is_captured(self) -> bool {
        self.piped || self.substituted
    }

    /// The positions of `children`, where this is that of their `parent`.
    pub fn within(
        self,
        parent: Node<'t>,
        children: &[Node<'t>],
    ) -> impl DoubleEndedIterator<Item = (Node<'t>, Self)> {
        let is_filler = |node: &Node| [";", ")", "}", "comment"].contains(&node.kind());
        let last = parent.children(&mut parent.walk()).filter(|node| !is_filler(node)).last();
        children.iter().map(move |&child| {
            let (kind, is_last) = (parent.kind(), Some(child) == last);
            let carries = match kind {
                "list" => parent.child(1).is_some_and(|operator| operator.kind() == "&&"),
                "pipeline" | "redirected_statement" => true,
                "program" | "subshell" | "compound_statement" => is_last,
                _ => false,
            };
            let redirected = match kind {
                "redirected_statement" => {
                    (parent.child_by_field_name("body") == Some(child)).then_some(parent)
                }
                _ if child.end_byte() == parent.end_byte() => self.redirected,
                _ => None,
            };
            let piped = self.piped || (kind == "pipeline" && !is_last);
            let substituted = self.substituted || kind.ends_with("_substitution");
            (child, Self { masked: self.masked || !carries, piped, substituted, redirected })
        })
    }
}
