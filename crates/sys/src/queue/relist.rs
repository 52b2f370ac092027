//! Watching folders where the kernel only says that a given file has changed.
//!
//! A folder that has changed is listed again, and the difference tells which names have come and
//! gone. A write to a file does not change its folder, so each regular file in it has a sensor too.
//! A sensor is always attached before its file is listed or reported, so no change falls between.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::DirEntryExt;
use std::path::{Path, PathBuf};

use crate::fs::{self, Stat, Timestamp};
use crate::fs_event::{FileWatcher, Happening, Reach, Report, WatchId};
use crate::{Error, Fd, Result};

/// Names a sensor. No number is used twice.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct SensorId(pub u64);

/// What a sensor has felt.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stir {
    Contents,
    Attributes,
    /// The file has another name, and the sensor has followed it.
    #[cfg_attr(target_os = "illumos", expect(dead_code, reason = "ports do not follow files"))]
    Moved,
    /// The sensor will feel nothing more.
    Gone,
}

/// The kernel's means of watching single files.
pub(super) trait Sensors {
    /// A descriptor that is readable while there is something to [`Sensors::read`].
    fn descriptor(&self) -> Fd;
    /// Senses the regular file or the folder at `path`. `ENOSPC` means that there is no room.
    fn attach(&mut self, id: SensorId, path: &Path, expected: &Stat) -> Result<()>;
    fn detach(&mut self, id: SensorId);
    fn read(&mut self, stirs: &mut Vec<(SensorId, Stir)>) -> Result<()>;
}

/// A file's device, and its number there.
type Identity = (u64, u64);

struct Entry {
    /// The number that the listing gives, which tells when a name has come to mean another file.
    number: u64,
    folder: bool,
    sensor: Option<SensorId>,
}

struct Watch {
    path: PathBuf,
    identity: Identity,
    folder: bool,
    entries: BTreeMap<OsString, Entry>,
    /// When the folder had last changed before it was listed.
    listed: Timestamp,
}

pub(super) struct Relister<S> {
    sensors: S,
    attached: u64,
    /// A watch has the number of the sensor on its own file.
    watches: HashMap<u64, Watch>,
    identities: HashMap<Identity, WatchId>,
    /// The watch and the name that each of the other sensors is for.
    entries: HashMap<SensorId, (WatchId, OsString)>,
}

fn change(watch: WatchId, name: Option<&OsStr>, what: Happening, folder: bool) -> Report {
    Report::Change { watch, name: name.map(OsStr::to_owned), what, folder }
}

/// The entries of a folder, none of which has a sensor.
fn list(path: &Path) -> Result<BTreeMap<OsString, Entry>> {
    let entry = |entry: std::io::Result<std::fs::DirEntry>| {
        let entry = entry?;
        let folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
        Ok((entry.file_name(), Entry { number: entry.ino(), folder, sensor: None }))
    };
    std::fs::read_dir(path)?.map(entry).collect()
}

impl<S: Sensors> Relister<S> {
    pub fn new(sensors: S) -> Self {
        let (watches, identities, entries) = Default::default();
        Relister { sensors, attached: 0, watches, identities, entries }
    }

    fn attach(&mut self, path: &Path, stat: &Stat) -> Result<SensorId> {
        self.attached += 1;
        let id = SensorId(self.attached);
        self.sensors.attach(id, path, stat).map(|()| id)
    }

    fn forget(&mut self, entry: &Entry) {
        if let Some(sensor) = entry.sensor {
            self.sensors.detach(sensor);
            self.entries.remove(&sensor);
        }
    }

    /// Brings a folder's entries up to date. With `ENOSPC` they are, but some lack a sensor.
    fn relist(&mut self, id: WatchId, watch: &mut Watch, reports: &mut Vec<Report>) -> Result<()> {
        let stat = fs::stat(&watch.path)?;
        if (stat.dev, stat.ino) != watch.identity {
            return Err(Error::ENOENT);
        }
        let mut found = list(&watch.path)?;
        let since = std::mem::replace(&mut watch.listed, stat.mtime);
        let is_gone = |name: &OsString, old: &mut Entry| {
            found.get(name).is_none_or(|new| (new.number, new.folder) != (old.number, old.folder))
        };
        for (name, entry) in watch.entries.extract_if(.., is_gone) {
            self.forget(&entry);
            reports.push(change(id, Some(&name), Happening::Vanished, entry.folder));
        }
        found.retain(|name, _| !watch.entries.contains_key(name));
        let mut outcome = Ok(());
        for (name, mut entry) in found {
            reports.push(change(id, Some(&name), Happening::Appeared, entry.folder));
            let path = watch.path.join(&name);
            if let Some(stat) = fs::lstat(&path).ok().filter(Stat::is_file) {
                match self.attach(&path, &stat) {
                    Ok(sensor) => entry.sensor = Some(sensor),
                    Err(Error::ENOSPC) => outcome = Err(Error::ENOSPC),
                    // It has gone again, which stirs the folder, or it may not be read.
                    Err(_) => {}
                }
                self.entries.extend(entry.sensor.map(|sensor| (sensor, (id, name.clone()))));
                // It may have been written to before it had a sensor.
                if fs::lstat(&path).is_ok_and(|stat| stat.size > 0 && stat.mtime >= since) {
                    reports.push(change(id, Some(&name), Happening::Modified, false));
                }
            }
            watch.entries.insert(name, entry);
        }
        outcome
    }

    fn release(&mut self, id: WatchId, watch: Watch) {
        self.sensors.detach(SensorId(id.0));
        self.identities.remove(&watch.identity);
        watch.entries.values().for_each(|entry| self.forget(entry));
    }

    /// Ends the watch of a file that is no longer to be found.
    fn lose(&mut self, id: WatchId, watch: Watch, reports: &mut Vec<Report>) {
        let last = [Happening::Vanished, Happening::Unwatched];
        reports.extend(last.map(|what| change(id, None, what, watch.folder)));
        self.release(id, watch);
    }

    /// Reports one stir, and gives the folder that is to be listed again, if any.
    fn feel(&mut self, sensor: SensorId, stir: Stir, reports: &mut Vec<Report>) -> Option<WatchId> {
        if let Some((id, name)) = self.entries.get(&sensor).cloned() {
            if let Stir::Contents | Stir::Attributes = stir {
                reports.push(change(id, Some(&name), Happening::Modified, false));
                return None;
            }
            // The listing alone would miss a new file that has taken both the name and the number.
            let entry = self.watches.get_mut(&id.0)?.entries.remove(&name)?;
            self.forget(&entry);
            reports.push(change(id, Some(&name), Happening::Vanished, false));
            return Some(id);
        }
        let (id, folder) = (WatchId(sensor.0), self.watches.get(&sensor.0)?.folder);
        match stir {
            Stir::Contents | Stir::Moved if folder => return Some(id),
            Stir::Contents | Stir::Attributes => {
                reports.push(change(id, None, Happening::Modified, folder));
            }
            Stir::Moved => reports.push(change(id, None, Happening::Vanished, folder)),
            Stir::Gone => {
                let watch = self.watches.remove(&id.0)?;
                self.lose(id, watch, reports);
            }
        }
        None
    }
}

impl<S: Sensors> FileWatcher for Relister<S> {
    fn descriptor(&self) -> Fd {
        self.sensors.descriptor()
    }

    fn recurses(&self) -> bool {
        false
    }

    fn add(&mut self, path: &Path, reach: Reach) -> Result<WatchId> {
        let stat = if reach == Reach::Subfolder { fs::lstat(path) } else { fs::stat(path) }?;
        match stat.is_dir() {
            false if reach == Reach::Subfolder => return Err(Error::ENOTDIR),
            // Opening a FIFO or a device would disturb it.
            false if !stat.is_file() => return Err(Error::ENOTSUP),
            _ => {}
        }
        let (path, identity) = (fs::canonicalize(path)?, (stat.dev, stat.ino));
        if let Some(&id) = self.identities.get(&identity) {
            // It may have moved.
            self.watches.entry(id.0).and_modify(|watch| watch.path = path);
            return Ok(id);
        }
        let (id, folder) = (WatchId(self.attach(&path, &stat)?.0), stat.is_dir());
        let mut watch =
            Watch { path, identity, folder, entries: BTreeMap::new(), listed: stat.mtime };
        if folder && let Err(error) = self.relist(id, &mut watch, &mut Vec::new()) {
            self.release(id, watch);
            return Err(error);
        }
        self.identities.insert(identity, id);
        self.watches.insert(id.0, watch);
        Ok(id)
    }

    fn remove(&mut self, id: WatchId) {
        if let Some(watch) = self.watches.remove(&id.0) {
            self.release(id, watch);
        }
    }

    fn read(&mut self, reports: &mut Vec<Report>) -> Result<()> {
        let mut stirs = Vec::new();
        self.sensors.read(&mut stirs)?;
        let stale = stirs.into_iter().filter_map(|(sensor, stir)| self.feel(sensor, stir, reports));
        for id in stale.collect::<BTreeSet<_>>() {
            let Some(mut watch) = self.watches.remove(&id.0) else { continue };
            match self.relist(id, &mut watch, reports) {
                Err(Error::ENOENT | Error::ENOTDIR) => self.lose(id, watch, reports),
                result => {
                    reports.extend(result.err().map(|_| Report::Overflow));
                    self.watches.insert(id.0, watch);
                }
            }
        }
        Ok(())
    }
}
