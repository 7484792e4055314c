<topology>
<object type="Machine" cpuset="0xf" online_cpuset="0xf" allowed_cpuset="0x7" nodeset="0x3">
<distances nbobjs="2" relative_depth="1" latency_base="10"><latency value="1"/><latency value="2.1"/><latency value="2.1"/><latency value="1"/></distances>
<object type="NUMANode" os_index="0" cpuset="0x3" local_memory="4096"><object type="Socket" os_index="0" cpuset="0x3">
<object type="Cache" depth="3" cpuset="0x3"><object type="Core" cpuset="0x3">
<object type="PU" os_index="0" cpuset="0x1"/><object type="PU" os_index="1" cpuset="0x2"/></object></object></object>
<object type="Bridge" bridge_type="0-1" bridge_pci="0000:[00-01]">
<object type="PCIDev" pci_busid="0000:00:02.0" pci_type="0380 [8086:0bd5] [0000:0000] 00" pci_link_speed="31.5">
<object type="OSDev" name="ze0" osdev_type="5"><object type="OSDev" name="ze0.0" osdev_type="5"/><object type="OSDev" name="ze0.1" osdev_type="5"/></object></object>
<object type="PCIDev" pci_busid="0000:00:03.0" pci_type="0200 [17db:0501] [0000:0000] 00">
<object type="OSDev" name="hsn0" osdev_type="2"><info name="Address" value="02:00:00:00:00:01"/></object></object></object></object>
<object type="NUMANode" os_index="1" cpuset="0xc"><object type="PU" os_index="2" cpuset="0x4"/><object type="PU" os_index="3" cpuset="0x8"/></object>
</object>
</topology>
