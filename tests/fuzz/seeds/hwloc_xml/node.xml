<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
<object type="Machine" gp_index="1" os_index="0" cpuset="0x000000ff" complete_cpuset="0x000000ff" nodeset="0x00000003" complete_nodeset="0x00000003" allowed_cpuset="0x0000007f" allowed_nodeset="0x00000003">
<info name="HostName" value="node1" />
<object type="Package" gp_index="2" os_index="0" cpuset="0x00000033" complete_cpuset="0x00000033" nodeset="0x00000001" complete_nodeset="0x00000001">
<object type="Core" gp_index="3" cpuset="0x00000011" complete_cpuset="0x00000011" nodeset="0x00000001" complete_nodeset="0x00000001">
<object type="PU" gp_index="4" os_index="0" cpuset="0x00000001" complete_cpuset="0x00000001" nodeset="0x00000001" complete_nodeset="0x00000001" />
<object type="PU" gp_index="5" os_index="4" cpuset="0x00000010" complete_cpuset="0x00000010" nodeset="0x00000001" complete_nodeset="0x00000001" />
</object>
<object type="Core" gp_index="6" cpuset="0x00000022" complete_cpuset="0x00000022" nodeset="0x00000001" complete_nodeset="0x00000001">
<object type="PU" gp_index="7" os_index="1" cpuset="0x00000002" complete_cpuset="0x00000002" nodeset="0x00000001" complete_nodeset="0x00000001" />
<object type="PU" gp_index="8" os_index="5" cpuset="0x00000020" complete_cpuset="0x00000020" nodeset="0x00000001" complete_nodeset="0x00000001" />
</object>
<object type="NUMANode" gp_index="16" os_index="0" cpuset="0x00000033" complete_cpuset="0x00000033" nodeset="0x00000001" complete_nodeset="0x00000001" local_memory="8589934592" />
<object type="Bridge" gp_index="18" bridge_type="0-1" depth="0" bridge_pci="0000:[00-04]">
<object type="Bridge" gp_index="19" bridge_type="1-1" depth="1" pci_busid="0000:00:01.0" pci_type="0604 [0000:0000] [0000:0000] 00" bridge_pci="0000:[01-04]">
<object type="Bridge" gp_index="20" bridge_type="1-1" depth="2" pci_busid="0000:01:00.0" pci_type="0604 [0000:0000] [0000:0000] 00" bridge_pci="0000:[02-04]">
<object type="Bridge" gp_index="21" bridge_type="1-1" depth="3" pci_busid="0000:02:00.0" pci_type="0604 [0000:0000] [0000:0000] 00" bridge_pci="0000:[03-03]">
<object type="PCIDev" gp_index="22" pci_busid="0000:03:00.0" pci_type="0302 [10de:740f] [0000:0000] 00">
<info name="PCIDevice" value="A100" />
<object type="OSDev" gp_index="23" name="nvml0" osdev_type="1" subtype="NVML">
<info name="Backend" value="NVML" />
<info name="GPUModel" value="A100" />
<info name="NVIDIAUUID" value="GPU-6f1d3c52-8a0e-47b9-b1c4-92d7e05a3f68" />
</object>
</object>
</object>
<object type="Bridge" gp_index="30" bridge_type="1-1" depth="3" pci_busid="0000:02:01.0" pci_type="0604 [0000:0000] [0000:0000] 00" bridge_pci="0000:[04-04]">
<object type="PCIDev" gp_index="31" pci_busid="0000:04:00.0" pci_type="0207 [15b3:740f] [0000:0000] 00">
<info name="LocusName" value="mlx5_0" />
<info name="LocusKind" value="infiniband" />
<info name="LocusPorts" value="1:up:200:" />
<object type="OSDev" gp_index="32" name="ib0" osdev_type="2">
<info name="Address" value="00:00:10:87:fe:80:00:00:00:00:00:00:0c:42:a1:03:00:17:b3:f2" />
</object>
<object type="OSDev" gp_index="33" name="mlx5_0" osdev_type="3">
<info name="NodeGUID" value="0c42:a103:0017:b3f2" />
<info name="SysImageGUID" value="0c42:a103:0017:b3f0" />
<info name="Port1State" value="4" />
</object>
</object>
</object>
</object>
</object>
</object>
</object>
<object type="Package" gp_index="9" os_index="1" cpuset="0x000000cc" complete_cpuset="0x000000cc" nodeset="0x00000002" complete_nodeset="0x00000002">
<object type="Core" gp_index="10" cpuset="0x00000044" complete_cpuset="0x00000044" nodeset="0x00000002" complete_nodeset="0x00000002">
<object type="PU" gp_index="11" os_index="2" cpuset="0x00000004" complete_cpuset="0x00000004" nodeset="0x00000002" complete_nodeset="0x00000002" />
<object type="PU" gp_index="12" os_index="6" cpuset="0x00000040" complete_cpuset="0x00000040" nodeset="0x00000002" complete_nodeset="0x00000002" />
</object>
<object type="Core" gp_index="13" cpuset="0x00000088" complete_cpuset="0x00000088" nodeset="0x00000002" complete_nodeset="0x00000002">
<object type="PU" gp_index="14" os_index="3" cpuset="0x00000008" complete_cpuset="0x00000008" nodeset="0x00000002" complete_nodeset="0x00000002" />
<object type="PU" gp_index="15" os_index="7" cpuset="0x00000080" complete_cpuset="0x00000080" nodeset="0x00000002" complete_nodeset="0x00000002" />
</object>
<object type="NUMANode" gp_index="17" os_index="1" cpuset="0x000000cc" complete_cpuset="0x000000cc" nodeset="0x00000002" complete_nodeset="0x00000002" local_memory="8589934592" />
<object type="Bridge" gp_index="24" bridge_type="0-1" depth="0" bridge_pci="0000:[81-81]">
<object type="PCIDev" gp_index="25" pci_busid="0000:81:00.0" pci_type="0380 [1002:740f] [0000:0000] 00">
<object type="OSDev" gp_index="26" name="rsmi0" osdev_type="1" subtype="RSMI">
<info name="Backend" value="RSMI" />
<info name="AMDUUID" value="91c477e205ab3d16" />
<info name="XGMIHiveID" value="7e6319acd4f0852b" />
</object>
</object>
</object>
<object type="Bridge" gp_index="27" bridge_type="0-1" depth="0" bridge_pci="0000:[82-82]">
<object type="PCIDev" gp_index="28" pci_busid="0000:82:00.0" pci_type="0380 [1002:740f] [0000:0000] 00">
<object type="OSDev" gp_index="29" name="rsmi1" osdev_type="1" subtype="RSMI">
<info name="Backend" value="RSMI" />
<info name="AMDUUID" value="5d20e8f17b49c6a3" />
<info name="XGMIHiveID" value="7e6319acd4f0852b" />
</object>
</object>
</object>
<object type="Bridge" gp_index="34" bridge_type="0-1" depth="0" bridge_pci="0001:[00-00]">
<object type="PCIDev" gp_index="35" pci_busid="0001:00:02.0" pci_type="0200 [8086:740f] [0000:0000] 00">
<info name="LocusName" value="enx3cecef9a4107" />
<info name="LocusKind" value="ethernet" />
<info name="LocusPorts" value="1:up:1:ethernet 2:up:1:ethernet" />
<info name="LocusMasters" value="bond0 bond0" />
<object type="OSDev" gp_index="36" name="enx3cecef9a4107" osdev_type="2">
<info name="Address" value="3c:ec:ef:9a:41:07" />
</object>
<object type="OSDev" gp_index="37" name="enx3cecef1022b8" osdev_type="2">
<info name="Address" value="3c:ec:ef:9a:41:07" />
</object>
</object>
</object>
</object>
</object>
</topology>
