//! Lets others update and delete their rows at the path where the views show them.

use ontograph_planner::Detours;

use crate::Error;
use crate::run::Run;

impl Run<'_> {
    /// Comes before the detours are listed again, while they still say where the rows were shown.
    pub(in crate::run) async fn bury_replaced_rows(&mut self) -> Result<(), Error> {
        let shown = self.state.shown().filter(|(_, build)| !build.detoured.is_empty());
        let Some(version) = shown.map(|(version, _)| version) else { return Ok(()) };
        let Some((build, ontology)) = self.build_of(version).await? else { return Ok(()) };
        let layout = self.layout_of(version, build.number);
        let detours = Detours::new(&ontology, &layout);
        for insert in detours.bury_replaced(&build.detoured, |table| self.graph.has(table)) {
            match self.writer.insert(&insert, &[]).await {
                Err(error) if error.ends_the_run() => return Err(error),
                Err(error) => self.fail("the rows that others wrote", error),
                Ok(_) => {}
            }
        }
        Ok(())
    }
}
