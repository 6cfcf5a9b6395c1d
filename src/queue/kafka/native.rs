//! The C calls that the `rdkafka` crate does not wrap.
#![allow(unsafe_code)]

use std::{
    collections::BTreeMap,
    ffi::{CStr, CString, c_char, c_int, c_void},
    io,
    marker::PhantomData,
    net::IpAddr,
    ptr, slice,
    time::Duration,
};

use rdkafka::{
    ClientContext, TopicPartitionList,
    bindings::{self as c, rd_kafka_admin_op_t as Operation},
    client::Client,
    error::RDKafkaErrorCode as Code,
    message::BorrowedMessage,
    types::RDKafkaRespErr,
};

use crate::connect::address::is_link_local;

/// Gives a client that was created with no brokers its first ones. From then on it refuses to dial
/// a link-local address, whether the spec names it or a broker advertises it.
pub fn dial<C: ClientContext>(client: &Client<C>, brokers: &CStr) {
    // SAFETY: the configuration is the client's own mutable copy. Only threads that dial read this
    // field, and the first of them is started by the second call.
    unsafe {
        c::rd_kafka_conf_set_connect_cb(c::rd_kafka_conf(client.native_ptr()).cast_mut(), Some(connect));
        c::rd_kafka_brokers_add(client.native_ptr(), brokers.as_ptr());
    }
}

unsafe extern "C" fn connect(
    socket: c_int,
    address: *const libc::sockaddr,
    length: c_int,
    _broker: *const c_char,
    _opaque: *mut c_void,
) -> c_int {
    // SAFETY: librdkafka passes an open socket, and a whole address of `length` bytes.
    unsafe {
        if ip_of(address).is_none_or(is_link_local) {
            return libc::EPERM;
        }
        if libc::connect(socket, address, length as libc::socklen_t) == 0 {
            return 0;
        }
    }
    io::Error::last_os_error().raw_os_error().filter(|&code| code != libc::EINPROGRESS).unwrap_or(0)
}

/// # Safety
/// `address` points to a whole address of the family that it names.
unsafe fn ip_of(address: *const libc::sockaddr) -> Option<IpAddr> {
    // SAFETY: as the caller promises.
    unsafe {
        match c_int::from((*address).sa_family) {
            libc::AF_INET => {
                Some(address.cast::<libc::sockaddr_in>().read_unaligned().sin_addr.s_addr.to_ne_bytes().into())
            }
            libc::AF_INET6 => Some(address.cast::<libc::sockaddr_in6>().read_unaligned().sin6_addr.s6_addr.into()),
            _ => None,
        }
    }
}

/// A message's headers. The crate's own accessor panics on a name that is not UTF-8.
pub fn headers<'a>(message: &'a BorrowedMessage<'_>) -> impl Iterator<Item = (&'a [u8], Option<&'a [u8]>)> {
    let mut list = ptr::null_mut();
    // SAFETY: the message is alive, and `list` stays null if it has no headers.
    unsafe { c::rd_kafka_message_headers(message.ptr(), &raw mut list) };
    (0..).map_while(move |index| {
        let (mut name, mut value, mut size) = (ptr::null(), ptr::null(), 0);
        // SAFETY: the list, its names and its values belong to the message, which outlives 'a.
        unsafe {
            let found = !list.is_null()
                && ok(c::rd_kafka_header_get_all(list, index, &raw mut name, &raw mut value, &raw mut size)).is_ok();
            found.then(|| {
                (CStr::from_ptr(name).to_bytes(), (!value.is_null()).then(|| slice::from_raw_parts(value.cast(), size)))
            })
        }
    })
}

/// The leader epoch in which a message was written, if its broker tells.
pub fn epoch_of(message: &BorrowedMessage<'_>) -> Option<i32> {
    // SAFETY: the message is alive.
    Some(unsafe { c::rd_kafka_message_leader_epoch(message.ptr()) }).filter(|&epoch| epoch >= 0)
}

/// The leader epoch of each element of a list.
pub fn epochs(list: &TopicPartitionList) -> impl Iterator<Item = Option<i32>> {
    // SAFETY: each index is within the list.
    let epoch = |index| unsafe { c::rd_kafka_topic_partition_get_leader_epoch((*list.ptr()).elems.add(index)) };
    (0..list.count()).map(epoch).map(|epoch| (epoch >= 0).then_some(epoch))
}

pub fn set_epochs(list: &mut TopicPartitionList, epochs: impl IntoIterator<Item = Option<i32>>) {
    for (index, epoch) in (0..list.count()).zip(epochs) {
        // SAFETY: the index is within the list, which no one else is using.
        unsafe { c::rd_kafka_topic_partition_set_leader_epoch((*list.ptr()).elems.add(index), epoch.unwrap_or(-1)) };
    }
}

/// A broker's thread with nothing to fetch sleeps for up to a second, and resuming a partition does
/// not wake it. Setting the SASL login, here to what it already is, is the one call that does.
pub fn wake_brokers<C: ClientContext>(client: &Client<C>, [username, password]: &[CString; 2]) {
    // SAFETY: both strings are copied. Only a null pointer gives an error to free.
    unsafe { c::rd_kafka_sasl_set_credentials(client.native_ptr(), username.as_ptr(), password.as_ptr()) };
}

/// Gives the system the pages that a fetch used, which glibc would keep for the broker's thread.
pub fn release_free_memory() {
    // SAFETY: it has no preconditions.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0);
    }
}

/// The partition's first offset, as the last fetch reported it.
pub fn last_seen_start<C: ClientContext>(client: &Client<C>, topic: &CStr, partition: i32) -> i64 {
    let (mut low, mut high) = (-1, -1);
    // SAFETY: every pointer is valid for the call.
    unsafe {
        c::rd_kafka_get_watermark_offsets(client.native_ptr(), topic.as_ptr(), partition, &raw mut low, &raw mut high)
    };
    low
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Topic {
    /// As Kafka's own tools print it.
    pub id: String,
    pub partitions: i32,
    pub leaderless: Vec<i32>,
}

/// A topic id as librdkafka prints it, in the alphabet of Kafka's own tools.
pub fn topic_id(printed: &str) -> String {
    printed.replace('+', "-").replace('/', "_")
}

pub fn describe<'a, C: ClientContext>(client: &'a Client<C>, topic: &CStr, timeout: Duration) -> Reply<'a, Topic> {
    unsafe fn read(event: *mut c::rd_kafka_event_t) -> Result<Topic, Code> {
        // SAFETY: the event is a successful answer to DescribeTopics, and owns all that is read.
        unsafe {
            let result = c::rd_kafka_event_DescribeTopics_result(event);
            let topics = list(|count| c::rd_kafka_DescribeTopics_result_topics(result, count));
            let &topic = topics.first().ok_or(Code::UnknownTopicOrPartition)?;
            ok(c::rd_kafka_error_code(c::rd_kafka_TopicDescription_error(topic)))?;
            let partitions = list(|count| c::rd_kafka_TopicDescription_partitions(topic, count));
            let leaderless = partitions.iter().filter(|&&info| c::rd_kafka_TopicPartitionInfo_leader(info).is_null());
            Ok(Topic {
                id: topic_id(&text(c::rd_kafka_Uuid_base64str(c::rd_kafka_TopicDescription_topic_id(topic)))),
                partitions: partitions.len() as i32,
                leaderless: leaderless.map(|&info| c::rd_kafka_TopicPartitionInfo_partition(info)).collect(),
            })
        }
    }
    let reply = Reply::new(client, read);
    // SAFETY: the request copies its arguments.
    unsafe {
        let options = Options::new(client, Operation::RD_KAFKA_ADMIN_OP_DESCRIBETOPICS, timeout);
        let names = c::rd_kafka_TopicCollection_of_topic_names([topic.as_ptr()].as_mut_ptr(), 1);
        c::rd_kafka_DescribeTopics(client.native_ptr(), names, options.0, reply.queue);
        c::rd_kafka_TopicCollection_destroy(names);
    }
    reply
}

pub fn topic_config<'a, C: ClientContext>(
    client: &'a Client<C>,
    topic: &CStr,
    timeout: Duration,
) -> Reply<'a, BTreeMap<String, String>> {
    unsafe fn read(event: *mut c::rd_kafka_event_t) -> Result<BTreeMap<String, String>, Code> {
        // SAFETY: the event is a successful answer to DescribeConfigs, and owns all that is read.
        unsafe {
            let result = c::rd_kafka_event_DescribeConfigs_result(event);
            let resources = list(|count| c::rd_kafka_DescribeConfigs_result_resources(result, count));
            let &resource = resources.first().ok_or(Code::UnknownTopicOrPartition)?;
            ok(c::rd_kafka_ConfigResource_error(resource))?;
            let entries = list(|count| c::rd_kafka_ConfigResource_configs(resource, count));
            let pair = |entry| (text(c::rd_kafka_ConfigEntry_name(entry)), text(c::rd_kafka_ConfigEntry_value(entry)));
            Ok(entries.into_iter().map(pair).collect())
        }
    }
    let reply = Reply::new(client, read);
    // SAFETY: the request copies its arguments, and a topic's name is never empty.
    unsafe {
        let options = Options::new(client, Operation::RD_KAFKA_ADMIN_OP_DESCRIBECONFIGS, timeout);
        let kind = c::rd_kafka_ResourceType_t::RD_KAFKA_RESOURCE_TOPIC;
        let mut resource = c::rd_kafka_ConfigResource_new(kind, topic.as_ptr());
        c::rd_kafka_DescribeConfigs(client.native_ptr(), &raw mut resource, 1, options.0, reply.queue);
        c::rd_kafka_ConfigResource_destroy(resource);
    }
    reply
}

/// Starts a commit. The crate's own either hides the outcome or waits for it with no time limit.
pub fn commit<'a, C: ClientContext>(client: &'a Client<C>, offsets: &TopicPartitionList) -> Reply<'a, ()> {
    unsafe fn read(event: *mut c::rd_kafka_event_t) -> Result<(), Code> {
        // SAFETY: the event is a successful answer to a commit, and owns its list.
        unsafe {
            let Some(offsets) = c::rd_kafka_event_topic_partition_list(event).as_ref() else { return Ok(()) };
            (0..offsets.cnt as usize).try_for_each(|index| ok((*offsets.elems.add(index)).err))
        }
    }
    let reply = Reply::new(client, read);
    // SAFETY: the request copies the offsets.
    unsafe { c::rd_kafka_commit_queue(client.native_ptr(), offsets.ptr(), reply.queue, None, ptr::null_mut()) };
    reply
}

/// The answer to one request. Dropping it abandons the request.
pub struct Reply<'a, T> {
    queue: *mut c::rd_kafka_queue_t,
    read: unsafe fn(*mut c::rd_kafka_event_t) -> Result<T, Code>,
    client: PhantomData<&'a ()>,
}

impl<'a, T> Reply<'a, T> {
    fn new<C: ClientContext>(
        client: &'a Client<C>,
        read: unsafe fn(*mut c::rd_kafka_event_t) -> Result<T, Code>,
    ) -> Self {
        // SAFETY: the client outlives the queue.
        Self { queue: unsafe { c::rd_kafka_queue_new(client.native_ptr()) }, read, client: PhantomData }
    }

    /// `None` if it has not come within `timeout`.
    pub fn wait(&self, timeout: Duration) -> Option<Result<T, Code>> {
        // SAFETY: only the request that `read` was chosen for answers on this queue.
        unsafe {
            let event = c::rd_kafka_queue_poll(self.queue, timeout.as_millis() as c_int);
            (!event.is_null()).then(|| {
                let answer = ok(c::rd_kafka_event_error(event)).and_then(|()| (self.read)(event));
                c::rd_kafka_event_destroy(event);
                answer
            })
        }
    }
}

impl<T> Drop for Reply<'_, T> {
    fn drop(&mut self) {
        // SAFETY: the queue is ours, and a request in flight holds its own reference.
        unsafe { c::rd_kafka_queue_destroy(self.queue) }
    }
}

struct Options(*mut c::rd_kafka_AdminOptions_t);

impl Options {
    fn new<C: ClientContext>(client: &Client<C>, operation: Operation, timeout: Duration) -> Self {
        // SAFETY: the operation is a valid one, and an empty buffer asks for no error text.
        unsafe {
            let options = c::rd_kafka_AdminOptions_new(client.native_ptr(), operation);
            c::rd_kafka_AdminOptions_set_request_timeout(options, timeout.as_millis() as c_int, ptr::null_mut(), 0);
            Self(options)
        }
    }
}

impl Drop for Options {
    fn drop(&mut self) {
        // SAFETY: the options are ours.
        unsafe { c::rd_kafka_AdminOptions_destroy(self.0) }
    }
}

fn ok(error: RDKafkaRespErr) -> Result<(), Code> {
    if error == RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR { Ok(()) } else { Err(error.into()) }
}

/// # Safety
/// `get` gives null, or an array whose length it stores through its argument.
unsafe fn list<T>(get: impl FnOnce(*mut usize) -> *mut *const T) -> Vec<*const T> {
    let mut count = 0;
    let items = get(&raw mut count);
    // SAFETY: as the caller promises.
    if items.is_null() { Vec::new() } else { unsafe { slice::from_raw_parts(items, count) }.to_vec() }
}

/// # Safety
/// `string` is null or ends in NUL.
unsafe fn text(string: *const c_char) -> String {
    // SAFETY: as the caller promises.
    if string.is_null() { String::new() } else { unsafe { CStr::from_ptr(string) }.to_string_lossy().into_owned() }
}

#[cfg(test)]
mod tests {
    use std::{mem, net::Ipv6Addr};

    use super::*;

    #[test]
    fn the_address_that_is_about_to_be_dialled_is_read_in_both_families() {
        // SAFETY: all zeros is a valid address of either family, and each is passed whole.
        let (four, six) = unsafe {
            let mut four: libc::sockaddr_in = mem::zeroed();
            four.sin_family = libc::AF_INET as libc::sa_family_t;
            four.sin_addr.s_addr = u32::from_ne_bytes([169, 254, 0, 1]);
            let mut six: libc::sockaddr_in6 = mem::zeroed();
            six.sin6_family = libc::AF_INET6 as libc::sa_family_t;
            six.sin6_addr.s6_addr = Ipv6Addr::LOCALHOST.octets();
            (ip_of((&raw const four).cast()), ip_of((&raw const six).cast()))
        };
        assert_eq!(four, Some([169, 254, 0, 1].into()));
        assert_eq!(six, Some(Ipv6Addr::LOCALHOST.into()));
    }
}
